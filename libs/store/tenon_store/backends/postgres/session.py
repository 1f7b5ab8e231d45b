"""What Tenon needs of a PostgreSQL session, whatever defaults the server, the database or the role has."""

from typing import Any, Final

import psycopg

from tenon_model.errors import BootError

POOLER: Final = (
    "The database's URL leads to a connection pooler such as PgBouncer, which drops the settings and mixes up the "
    "locks of Tenon's connections. Give the address of PostgreSQL itself: Tenon pools its own connections."
)

_OLDEST_VERSION = 14

# Answers would be wrong with other values, so not even the URL changes these.
_FIXED = {
    "tenon.direct": "on",  # shows whether these settings arrive
    "default_transaction_isolation": r"read\ committed",  # a write must see what was committed while it awaited a lock
    "default_transaction_read_only": "off",
    "default_transaction_deferrable": "off",
    "row_security": "on",
    "extra_float_digits": "1",  # the shortest text that reads back as the same double
    "timezone": "UTC",
    "datestyle": "ISO,YMD",
    "intervalstyle": "postgres",
    "bytea_output": "hex",
    "standard_conforming_strings": "on",
    "array_nulls": "on",
    "transform_null_equals": "off",
    "quote_all_identifiers": "off",
    "exit_on_error": "off",
}
_ADJUSTABLE = {
    "synchronous_commit": "on",
    "statement_timeout": "0",  # each call has its own deadline, and a backup has none
    "client_min_messages": "warning",
    "jit": "off",  # compiling a query with summaries takes longer than running it
    # A process that is frozen, or whose machine is gone, loses its transaction and with it its locks.
    "idle_in_transaction_session_timeout": "25s",
    "tcp_keepalives_idle": "30s",
}
# A server refuses a connection that names a setting it lacks, so these are set afterwards, where it has them.
_RECENT = {
    "tcp_user_timeout": "25s",
    "client_connection_check_interval": "250ms",  # a statement ends soon after its caller has hung up
    "idle_session_timeout": "0",
    "transaction_timeout": "0",
}
_SET_RECENT = (
    "SELECT set_config(name, value, false) FROM unnest(%s::text[], %s::text[]) AS wanted(name, value)"
    " JOIN pg_settings USING (name) WHERE source <> 'client'"
)
_FACTS = "SELECT current_setting('tenon.direct', true), current_setting('session_replication_role'), current_schema()"
# Tenon's tables stay where they are. A path that hides them would otherwise start a second, empty environment.
_FALL_BACK_TO_PUBLIC = r"""
    WITH own AS (
        SELECT oid, relnamespace FROM pg_class
        WHERE relname LIKE '%\_version' AND relname <> 'alembic_version' AND pg_has_role(relowner, 'USAGE')
    )
    SELECT set_config('search_path', 'public', false) FROM pg_settings
    WHERE name = 'search_path' AND source <> 'client' AND NOT EXISTS (SELECT FROM own WHERE pg_table_is_visible(oid))
    AND (
        EXISTS (SELECT FROM own WHERE relnamespace = to_regnamespace('public'))
        OR has_schema_privilege(current_schema(), 'CREATE') IS NOT TRUE
    )
"""


def options(from_url: str, lock_seconds: int) -> str:
    """libpq's `options`, in which a later setting overrides an earlier one."""
    adjustable = _ADJUSTABLE | {"lock_timeout": f"{lock_seconds}s"}
    return " ".join([*_switches(adjustable), from_url, *_switches(_FIXED)])


def prepare(connection: psycopg.Connection[Any]) -> None:
    """Sets what `options` cannot. Raises BootError if Tenon could not give right answers on this connection."""
    if (version := connection.info.server_version // 10_000) < _OLDEST_VERSION:
        raise BootError(f"The server is PostgreSQL {version}, and Tenon needs {_OLDEST_VERSION} or later. Upgrade it.")
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        raise BootError(
            f"The database {connection.info.dbname} has the encoding {encoding}, and Tenon needs UTF8. Make one with "
            "`CREATE DATABASE ... TEMPLATE template0 ENCODING 'UTF8'`, and move any data there with pg_dump."
        )
    [(direct, replication_role, schema)] = connection.execute(_FACTS).fetchall()
    if direct != "on":
        raise BootError(POOLER)
    if replication_role == "replica":  # which only a superuser may set
        raise BootError(
            "PostgreSQL's session_replication_role is `replica`, which switches foreign keys off: a removed member "
            "would keep their keys and grants. Reset it for Tenon's role and database."
        )
    connection.execute(_SET_RECENT, [list(_RECENT), list(_RECENT.values())])
    if schema != "public":
        connection.execute(_FALL_BACK_TO_PUBLIC)


def _switches(settings: dict[str, str]) -> list[str]:
    return [f"-c {name}={value}" for name, value in settings.items()]
