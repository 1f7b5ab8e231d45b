"""Lets reads take turns, in a process whose reads wait for nothing but the interpreter.

SQLite's driver lets go of the interpreter for each row. With many reads under way, every row then costs a switch of
threads, and together they get half as much done as one alone.
"""

import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

_SLICE_SECONDS = 0.005


class SqliteReadSerializer:
    """WSGI middleware that runs `GET` requests one at a time."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        self._next_in_line, self._running = threading.Lock(), threading.Lock()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] != "GET":
            return self._app(environ, start_response)
        with self._next_in_line:
            while not self._running.acquire(timeout=_SLICE_SECONDS):  # a slow read goes on beside the others
                self._running = threading.Lock()
            running = self._running
        try:
            return self._app(environ, start_response)
        finally:
            running.release()
