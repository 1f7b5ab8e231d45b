"""Takes a package round install, upgrade, rollback and uninstall, until each has met a fault at each of its steps.

Run as `python -m tests.faults.life_cycle fail|kill FOLDER [DATABASE_URL]`. It prints each operation's number of steps.
"""

import json
import logging
import os
import signal
import sys
import threading
from pathlib import Path

import httpx

from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_server.wiring import Node
from tests.faults.effort import LONG
from tests.faults.steps import Steps
from tests.support import artifacts
from tests.support.items import a_view, an_object, problems, revision, rows, stored
from tests.support.shared_app import app_of
from tests.support.shared_statements import share_compiled_statements
from tests.support.stack import Stack, no_cookies, ok

SHOP = artifacts.package_id("shop")
FAULTS_PER_RETRY = 1 if LONG else 40
"""A fault that left the state before is followed by the next one at once, this many times."""


def shop(version, fields, *records):
    return artifacts.artifact(
        "shop",
        version,
        objects=[an_object("shop_order", **fields)],
        viewItems=[a_view("shop_order.all", "name", *fields)],
        data=[artifacts.seed("shop_order", *records)],
    )


FIRST = shop("1.0.0", {"size": "text"}, {"name": "a", "size": "7"})
SECOND = shop("2.0.0", {"size": "number", "code": {"type": "text", "unique": True}}, {"name": "b", "code": "B"})


class Portless(Stack):
    """It has no gRPC port, whose threads would keep the process from forking."""

    def _start(self, _artifacts):
        self.node = Node(Settings.read(self.environment), DataFolder(self.folder))
        self.node.open()
        self.node.start()
        transport = httpx.WSGITransport(app_of(self.node))
        self.http = httpx.Client(transport=transport, base_url="http://tenon/api/v1", cookies=no_cookies())

    def close(self):
        self.node.close()


class LifeCycle:
    def __init__(self, kills, folder, database_url=None):
        self._kills, self._steps = kills, Steps(one_statement_in=8 if kills or database_url else 1)
        self._stack = Portless(Path(folder), database_url)
        operator = self._operator = self._stack.operator
        self._operations = {
            "install": lambda: artifacts.send(operator, FIRST),
            "upgrade": lambda: artifacts.send(operator, SECOND),
            "rollback": lambda: operator.post(f"/packages/{SHOP}/rollback", {"commitId": self._installed_by}),
            "uninstall": lambda: operator.delete(f"{artifacts.INSTALL}/{SHOP}", dropStorage=True),
        }

    def run(self):
        after = {}
        for name, operation in self._operations.items():
            self._steps.arm(0, kills=False)
            ok(operation())
            assert self._steps.statements > 20, "the driver's statements were not counted"
            after[name] = self._landed(name)
        upcoming, counts = dict.fromkeys(self._operations, 1), {}
        while upcoming:
            for name, operation in self._operations.items():
                head = revision(self._operator)
                if name in upcoming:
                    upcoming[name], more = self._suffer(name, upcoming[name])
                    if not more:
                        counts[name] = upcoming.pop(name) - 1
                if revision(self._operator) == head:
                    assert problems(self._stack) == [], (name, upcoming)
                    ok(operation())
                elif name in ("install", "upgrade"):
                    ok(operation())  # a caller who heard nothing repeats it, which must change nothing
                assert revision(self._operator) == head + 1, (name, upcoming)
                assert self._landed(name) == after[name], (name, upcoming)
                assert problems(self._stack) == [], (name, upcoming)
        return counts

    def _suffer(self, name, first):
        """The next step to try, and whether the operation has that many."""
        before, head = stored(self._stack), revision(self._operator)
        for step in range(first, first + FAULTS_PER_RETRY):
            struck, answer = (self._killed_at if self._kills else self._failed_at)(step, self._operations[name])
            if not struck:
                return step, False
            after = stored(self._stack)
            changed = sorted(table for table in before | after if before.get(table) != after.get(table))
            unchanged = not changed
            if answer is not None and (unchanged or not answer.is_success):
                assert answer.status_code == 503, (name, step, answer.text)
                assert unchanged or "may have been stored" in answer.text, (name, step, changed, answer.text)
            if not unchanged:
                assert revision(self._operator) == head + 1, f"{name} left a trace at step {step}"
                break
        if self._kills:
            self._stack.restart()
        return step + 1, True

    def _failed_at(self, step, operation):
        self._steps.arm(step, kills=False)
        answer, struck = operation(), self._steps.struck
        self._steps.arm(0, kills=False)
        return struck, answer

    def _killed_at(self, step, operation):
        for database in self._stack.node._databases.values():
            database.close()  # the child makes its own connections
        if not (child := os.fork()):
            try:
                self._steps.arm(step, kills=True)
                os._exit(0 if operation().is_success else 1)
            finally:
                os._exit(2)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL), status
        return status != 0, None

    def _landed(self, name):
        """What a caller sees, without the ids and times that differ from round to round."""
        operator = self._operator
        if name == "install":
            self._installed_by = ok(operator.get("/changes", after=revision(operator) - 1))["commits"][0]["id"]
        tables = len(stored(self._stack))
        if name == "uninstall":
            return tables, artifacts.installed(operator), operator.get("/data/shop_order").status_code
        records = [(row["name"], row["size"], row.get("code")) for row in rows(operator, "shop_order", sort="name")]
        return tables, artifacts.installed(operator), records, ok(operator.get(f"/packages/{SHOP}/export"))


def _unless_a_daemon(run):
    return lambda thread: None if thread.daemon else run(thread)


if __name__ == "__main__":
    # No background work runs: a child would wait for ever for a lock that such a thread held at the fork.
    # Executors' threads do run: they work only while a call waits for them.
    threading.Thread.run = _unless_a_daemon(threading.Thread.run)
    share_compiled_statements()
    logging.disable(logging.WARNING)
    print(json.dumps(LifeCycle(sys.argv[1] == "kill", *sys.argv[2:]).run()))
