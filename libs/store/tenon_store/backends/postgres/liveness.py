"""Tells a statement that takes long from one whose request or answer was lost on a connection that stays open."""

import math
import time
from collections.abc import Callable
from typing import Any

import psycopg

SILENCE_SECONDS = 5.0
"""Between two looks at what the server is doing for a connection on which nothing arrives."""
_SUSPECT_SECONDS = 0.25

_AWAITS_CLIENT = "pid = %s AND (state LIKE 'idle%%' OR wait_event_type = 'Client')"
_IS_WORKING = f"SELECT FROM pg_stat_activity WHERE pid = %s AND ({_AWAITS_CLIENT}) IS NOT TRUE"
_END = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {_AWAITS_CLIENT} AND usename = session_user"


class Liveness:
    """Asks the server about one of this process's connections, over a new one."""

    def __init__(self) -> None:
        self._lost_at = -math.inf

    def silence(self, heard_at: float) -> float:
        """How long to wait before asking. What loses one connection has often lost the idle ones too."""
        return SILENCE_SECONDS if heard_at > self._lost_at else min(SILENCE_SECONDS, _SUSPECT_SECONDS)

    def is_working(self, connect: Callable[[], psycopg.Connection[Any]], pid: int, *, last: bool) -> bool:
        """If it is not and this is the `last` look, its session is ended, which frees its locks."""
        try:
            connection = connect()
        except psycopg.errors.ConnectionTimeout:
            working = False
        except psycopg.OperationalError:
            return True  # a server at its limit of connections is there, and tells no more
        else:
            working = _ask(connection, pid, last)
        if last and not working:
            self._lost_at = time.monotonic()
        return working


def _ask(connection: psycopg.Connection[Any], pid: int, last: bool) -> bool:
    try:
        if not (working := bool(connection.execute(_IS_WORKING, [pid, pid]).rowcount)) and last:
            connection.execute(_END, [pid])
    except psycopg.OperationalError:
        return False
    finally:
        connection.close()
    return working
