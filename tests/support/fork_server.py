"""Loads Tenon's code once, and then runs a `tenon` command in a copy of itself whenever `tests.support.forks` asks.

It is a script for the Python that the command is installed in, and so imports nothing of the tests.
"""

import gc
import os
import runpy
import sys
from importlib import import_module
from multiprocessing.connection import Connection

_LOADED_AT_A_START = """
    alembic.command alembic.config sqlalchemy.dialects.postgresql.psycopg sqlalchemy.dialects.sqlite
    tenon_cli.main tenon_gateway.app tenon_gateway.listening tenon_gateway.server tenon_server.serve
    tenon_server.welcome tenon_server.wiring tenon_store.backends.postgres tenon_store.backends.sqlite
"""


def load():
    gc.disable()
    from argon2 import PasswordHasher
    from argon2.profiles import CHEAPEST

    from tenon_rpc.services import SERVICES
    from tenon_store import passwords

    for name in [*_LOADED_AT_A_START.split(), *(f"tenon_{service}.service" for service in SERVICES)]:
        import_module(name)
    passwords.hasher = PasswordHasher.from_parameters(CHEAPEST)
    gc.freeze()
    gc.enable()


def serve(connection):
    """Returns only in a copy, with what that is to run. A copy keeps its id until someone has asked for its status."""
    while True:
        try:
            verb, subject = connection.recv()
        except EOFError:
            os._exit(0)
        if verb == "poll":
            ended, status = os.waitpid(subject, os.WNOHANG)
            connection.send(os.waitstatus_to_exitcode(status) if ended else None)
        elif pid := os.fork():
            connection.send(pid)
        else:
            connection.close()
            return subject


def run(command, cwd, environment, log):
    with open(log, "a") as output:  # noqa: PTH123
        os.dup2(output.fileno(), sys.stdout.fileno())
        os.dup2(output.fileno(), sys.stderr.fileno())
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: str(value) for name, value in environment.items()})
    sys.argv = command
    runpy.run_path(command[0], run_name="__main__")


if __name__ == "__main__":
    load()
    run(*serve(Connection(int(sys.argv[1]))))
