"""Runs hot statements straight on libpq, several to a round trip.

psycopg's cursor costs several times what a short statement does on the server, and its pipeline mode saves none of
that. This uses its documented lower layers instead: `psycopg.pq`, and the adapters behind `Transformer`.
"""

import itertools
import re
from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple

import psycopg
from cachetools import LRUCache
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.waiting import Ready, Wait

from tenon_model.caching import cached

Values = Sequence[Any] | Mapping[str, Any]

_PLACEHOLDER = re.compile(r"%(?:%|(?:\((\w+)\))?([sb]))")
_PREPARED = 100
_RUNS_BEFORE_PREPARING = 5
_SYNC, _FAILED, _ROWS = pq.ExecStatus.PIPELINE_SYNC, pq.ExecStatus.FATAL_ERROR, pq.ExecStatus.TUPLES_OK


class _Text(NamedTuple):
    """A statement with libpq's numbered placeholders."""

    sql: bytes
    names: list[str]
    formats: list[PyFormat]


class _Bound(NamedTuple):
    sql: bytes
    values: Sequence[Any] | None = None
    types: tuple[int, ...] | None = None
    formats: Sequence[int] | None = None


@cached(4, per_character=4)
def _numbered(statement: str) -> _Text:
    places: dict[str | int, int] = {}
    formats: list[PyFormat] = []

    def number(found: re.Match[str]) -> str:
        if not found[2]:
            return "%"
        if (key := found[1] or len(places)) not in places:
            formats.append(PyFormat(found[2]))
            places[key] = len(formats)
        return f"${places[key]}"

    sql = _PLACEHOLDER.sub(number, statement).encode()
    return _Text(sql, [name for name in places if isinstance(name, str)], formats)


class Pipeline:
    """One connection's prepared statements, and those that wait to be sent with the next."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._adapter = connection, Transformer(connection)
        self.deferred: list[_Bound] = []
        self.changed = 0
        """The number of rows of the last statement."""
        self._runs: LRUCache[int, int] = LRUCache(2 * _PREPARED)
        self._prepared: dict[tuple[bytes, tuple[int, ...] | None], bytes] = {}
        """The one used longest ago is first."""
        self._stale: list[bytes] = []
        self._names = itertools.count()

    def defer(self, statement: str, values: Values | None = None) -> None:
        """It has psycopg's placeholders. Without `values` it is a command, and is never prepared."""
        if values is None:
            self.deferred.append(_Bound(statement.encode()))
            return
        sql, names, formats = _numbered(statement)
        listed = [values[name] for name in names] if isinstance(values, Mapping) else values
        if len(listed) != len(formats):
            raise psycopg.ProgrammingError(f"a statement has {len(formats)} placeholders and {len(listed)} values")
        dumped = self._adapter.dump_sequence(listed, formats)
        self.deferred.append(_Bound(sql, dumped, self._adapter.types, self._adapter.formats))

    def flush(self) -> list[Any]:
        """Runs what was deferred, up to the first statement that fails. Returns the rows of the last."""
        statements, self.deferred = self.deferred, []
        try:
            result: pq.abc.PGresult = self._connection.wait(self._exchange(statements))
        except BaseException:
            self._connection.pgconn.finish()  # nobody knows which answers are still to come
            raise
        if result.status == _FAILED:
            self.forget()  # some may not have been prepared
            raise error_from_result(result)
        self.changed = result.command_tuples or 0
        if result.status != _ROWS:
            return []
        try:
            self._adapter.set_pgresult(result)
            return self._adapter.load_rows(0, result.ntuples, tuple)
        finally:
            self._adapter.set_pgresult(None)

    def forget(self) -> None:
        """Its statements are prepared afresh, as they must be once a table of the same name may be another."""
        self._stale += self._prepared.values()
        self._prepared.clear()
        self._runs.clear()

    def _exchange(self, statements: list[_Bound]) -> Generator[Wait, Ready | int, pq.abc.PGresult]:
        server = self._connection.pgconn
        server.enter_pipeline_mode()
        while self._stale:
            server.send_close_prepared(self._stale.pop())
        for statement in statements:
            self._send(server, statement)
        server.pipeline_sync()
        while server.flush():
            if (yield Wait.RW) & Ready.R:
                server.consume_input()
        decisive = yield from _decisive_result(server)
        server.exit_pipeline_mode()
        return decisive

    def _send(self, server: pq.abc.PGconn, statement: _Bound) -> None:
        sql, values, types, formats = statement
        name = self._prepared.pop(key := (sql, types), None)
        if name is None and values is not None and self._is_frequent(hash(key)):
            server.send_prepare(name := b"tenon%d" % next(self._names), sql, types)
            if len(self._prepared) >= _PREPARED:
                self._stale.append(self._prepared.pop(next(iter(self._prepared))))
        if name is None:
            server.send_query_params(sql, values, types, formats)
        else:
            self._prepared[key] = name
            server.send_query_prepared(name, values, formats)

    def _is_frequent(self, statement: int) -> bool:
        self._runs[statement] = runs = self._runs.get(statement, 0) + 1
        return runs > _RUNS_BEFORE_PREPARING


def _decisive_result(server: pq.abc.PGconn) -> Generator[Wait, Ready | int, pq.abc.PGresult]:
    """Of a whole pipeline: the first result that is an error, or else the last."""
    decisive = None
    try:
        while True:
            while server.is_busy():
                if (yield Wait.R):
                    server.consume_input()
            if (result := server.get_result()) is None:
                if server.status == pq.ConnStatus.BAD:
                    raise psycopg.OperationalError("the connection is lost")
            elif result.status == _SYNC:
                break
            elif decisive is None or decisive.status != _FAILED:
                decisive = result
    except psycopg.OperationalError:
        if decisive is not None and decisive.error_field(pq.DiagnosticField.SQLSTATE):  # the server said why
            raise error_from_result(decisive) from None
        raise
    assert decisive is not None
    return decisive
