"""A span for each SQL statement. It is made at the driver's cursor, because hot statements bypass SQLAlchemy."""

import re
import sqlite3
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from opentelemetry.trace import SpanKind, StatusCode, Tracer, get_current_span

_LITERAL = re.compile(r"'[^']*(?:'|$)")
_TABLE = re.compile(r'\b(?:FROM|INTO|UPDATE|TABLE) "?(\w+)')
_SUMMARISED = 2_000
"""Characters. A statement has named its first table by then."""


def trace_statements(engine: sa.Engine, tracer: Tracer) -> None:
    """Must be called before the engine's first connection."""
    attributes = {"db.system.name": engine.dialect.name}

    def traced(statement: object, run: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        if not get_current_span().is_recording():
            return run(*arguments, **options)
        span = tracer.start_span(summary(str(statement)[:_SUMMARISED]), kind=SpanKind.CLIENT, attributes=attributes)
        try:
            return run(*arguments, **options)
        except Exception as error:
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(StatusCode.ERROR)
            raise
        finally:
            span.end()

    is_sqlite = engine.dialect.name == "sqlite"
    plain: Any = sqlite3.Cursor if is_sqlite else engine.dialect.loaded_dbapi.Cursor

    class Cursor(plain):  # type: ignore[misc]
        def execute(self, statement: Any, *arguments: Any, **options: Any) -> Any:
            return traced(statement, super().execute, statement, *arguments, **options)

        def executemany(self, statement: Any, *arguments: Any, **options: Any) -> Any:
            return traced(statement, super().executemany, statement, *arguments, **options)

    class SqliteConnection(sqlite3.Connection):
        def cursor(self, factory: Any = Cursor) -> Any:
            return super().cursor(factory)

    if is_sqlite:
        sa.event.listen(engine, "do_connect", lambda *call: call[-1].update(factory=SqliteConnection))
    else:
        sa.event.listen(engine, "connect", lambda connection, _: setattr(connection, "cursor_factory", Cursor))
    commit = engine.dialect.do_commit
    vars(engine.dialect)["do_commit"] = lambda connection: traced("COMMIT", commit, connection)


@lru_cache(1_024)
def summary(statement: str) -> str:
    """The verb and the first table. The text itself may hold values."""
    verb, table = re.match(r"\W*(\w*)", statement), _TABLE.search(_LITERAL.sub("", statement))
    return " ".join(found[1] for found in (verb, table) if found)
