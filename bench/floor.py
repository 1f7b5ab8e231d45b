"""The least that any answer can cost here: Tenon's web server, one indexed query, and nothing else."""

import signal
import sqlite3
import sys
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from tenon_gateway import listening, server
from tenon_rpc.tls import Tls

database = sqlite3.connect("floor.db", check_same_thread=False, isolation_level=None)
database.execute("PRAGMA journal_mode = WAL")
database.execute("CREATE TABLE answers (id INTEGER PRIMARY KEY, body TEXT)")
database.execute("""INSERT INTO answers VALUES (1, '{"status": "ready"}')""")


def answer(_environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    [(body,)] = database.execute("SELECT body FROM answers WHERE id = ?", (1,))
    start_response("200 OK", [("Content-Type", "application/json"), ("Content-Length", str(len(body)))])
    return [body.encode()]


def until_a_signal() -> float:
    signal.pause()
    return 0.0


server.serve(answer, listening.listen("127.0.0.1", int(sys.argv[1])), Tls(), until_a_signal)
