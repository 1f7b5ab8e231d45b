"""Kills each schema's migration at each of its steps: `python -m tests.stored.killed_migrations FOLDER [URL]`.

Every attempt is a fork, which runs on what the one before it left. Prints how many were killed, by schema.
"""

import json
import os
import signal
import sys
from contextlib import closing
from importlib import import_module
from itertools import count
from pathlib import Path

from tenon_cli.databases import PARTS
from tenon_store.database import Database
from tenon_store.migrations import known_revisions, migrate, stored_revision
from tests.faults.steps import Steps
from tests.support.backups import Place


def is_killed(steps, step, location, schema):
    if not (child := os.fork()):
        steps.arm(step, kills=True)
        migrate(Database(location), schema.name, schema.versions)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), f"{schema.name} could not be migrated after a kill at step {step - 1}"
    return status != 0


def is_latest(location, schema):
    with closing(Database(location)) as database, database.read() as tx:
        return stored_revision(tx, schema.name) == known_revisions(schema.versions)[-1]


def kill_at_each_step(place):
    import_module("alembic.command")  # once, rather than in each fork
    steps, kills = Steps(one_statement_in=12), {}
    for name, part in PARTS.items():
        location = place.url or place.folder / f"{name}.db"
        for schema in (schema for schema in part.schemas if not is_latest(location, schema)):
            before = place.contents()
            for step in count(1):
                assert is_killed(steps, step, location, schema), "the answer to the commit is a step too"
                if is_latest(location, schema):
                    break
                assert place.contents() == before, f"a kill at step {step} left a part of {schema.name}'s migration"
            assert not is_killed(steps, 0, location, schema)
            kills[schema.name] = step
    return kills


if __name__ == "__main__":
    print(json.dumps(kill_at_each_step(Place(Path(sys.argv[1]), *sys.argv[2:]))))
