"""Counts a call's steps, and brings about a fault at one of them. Meant for a process of its own.

A step is a statement or a commit at the database driver, or a call to a service. The answer to a commit, or to a call
that writes the environment, is a step too: it can be lost after the work is done. A short run takes only a sample of
the statements for steps, and all the rest.
"""

import os
import signal
import socket
import sqlite3
import threading
from contextlib import suppress

import grpc
import psycopg

from tenon_rpc.channel import Channel
from tenon_rpc.host import Host
from tenon_store.backends.postgres.connection import PipelinedConnection
from tests.faults.effort import LONG, SEED


class Steps:
    def __init__(self, one_statement_in):
        self._stride = 1 if LONG else one_statement_in
        self.arm(0, kills=False)
        self._count_sqlite()
        self._count_postgres()
        self._count_calls()

    def arm(self, step, kills):
        """Steps count from 1. With 0, there is no fault."""
        self._left, self._kills, self.struck, self.statements = step, kills, False, 0

    def _step(self, fail, is_statement=False):
        if threading.current_thread() is not threading.main_thread():  # upkeep is no step of the call
            return
        self.statements += is_statement
        if is_statement and (self.statements + SEED) % self._stride:
            return
        self._left -= 1
        if self._left == 0:
            self.struck = True
            if self._kills:
                os.kill(os.getpid(), signal.SIGKILL)
            fail()

    def _counted(self, real, fail, answer=None):
        """Without `answer`, which says whether that is a step too, `real` runs a statement."""

        def counted(*arguments, **options):
            self._step(lambda: fail(*arguments), is_statement=answer is None)
            result = real(*arguments, **options)
            if answer and answer(*arguments):
                self._step(lambda: fail(*arguments))
            return result

        return counted

    def _count_sqlite(self):
        def fail(*_):
            error = sqlite3.OperationalError("disk I/O error")
            error.sqlite_errorcode = sqlite3.SQLITE_IOERR
            raise error

        class Cursor(sqlite3.Cursor):
            execute = self._counted(sqlite3.Cursor.execute, fail)
            executemany = self._counted(sqlite3.Cursor.executemany, fail)

        class Connection(sqlite3.Connection):
            commit = self._counted(sqlite3.Connection.commit, fail, answer=bool)

            def cursor(self):
                return super().cursor(Cursor)

        connect = sqlite3.dbapi2.connect
        sqlite3.dbapi2.connect = lambda *arguments, **options: connect(*arguments, **options, factory=Connection)

    def _count_postgres(self):
        def cut(user, *_):
            """The connection really breaks, and the error is the driver's own."""
            connection = user.connection
            with socket.socket(fileno=os.dup(connection.fileno())) as line, suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)
            connection.execute("SELECT 1")

        for name in ("execute", "executemany", "copy"):
            setattr(psycopg.Cursor, name, self._counted(getattr(psycopg.Cursor, name), cut))
        for name in ("rows", "count_changed"):
            setattr(PipelinedConnection, name, self._counted(getattr(PipelinedConnection, name), cut))
        PipelinedConnection.commit = self._counted(PipelinedConnection.commit, cut, answer=bool)

    def _count_calls(self):
        def fail(host, method, *_):
            raise Channel(None, {})._translated(_NoAnswer(), method)

        Host.call = self._counted(Host.call, fail, answer=lambda host, method, *_: method.writes_environment)


class _NoAnswer(grpc.RpcError):
    def code(self):
        return grpc.StatusCode.UNAVAILABLE

    def trailing_metadata(self):
        return None
