"""Callers who keep every kind of write going, and note what they were told."""

import itertools
import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from tenon.metadata.v1.history_pb2 import WatchRequest
from tenon.metadata.v1.history_pb2_grpc import HistoryServiceStub
from tenon.records.v1.events_pb2 import WatchEventsRequest
from tenon.records.v1.events_pb2_grpc import EventServiceStub
from tenon_model.errors import Reason, TenonError
from tests.faults.promises import TALLY, Told
from tests.support import artifacts
from tests.support.items import P, Q, a_view, add_row, an_object, create_package, put, save
from tests.support.processes import PATIENCE_SECONDS, eventually
from tests.support.stack import Client

_CHANGES_PER_TABLE = 12


def an_app(name):
    return artifacts.artifact(
        name,
        objects=[an_object(f"{name}_thing")],
        viewItems=[a_view(f"{name}_thing.all")],
        data=[artifacts.seed(f"{name}_thing", {"name": "a"}, {"name": "b"})],
    )


class Traffic:
    def __init__(self, compose, seed):
        self.operator, self.told = compose.sign_in_as_operator(), Told()
        self.answers, self.successes = Counter(), Counter()
        self._clients = [Client(SimpleNamespace(http=http), self.operator.token) for http in compose.gateways]
        self._seed, self._counting = seed, threading.Lock()
        self._stopping, self._stopped = threading.Event(), threading.Event()
        self._start_line, self._prize = threading.Barrier(2), 0
        self._table, self._added = "entry_0", ()
        create_package(self.operator, P)
        create_package(self.operator, Q)
        save(self.operator, "object", an_object(self._table, size="text"), P)
        self.told.tables.add(self._table)
        save(self.operator, "object", an_object(TALLY), P)
        self._tallies = [add_row(self.operator, TALLY, name=name)["id"] for name in ("one", "two")]

    @contextmanager
    def flowing(self):
        """Once the block ends, the writers have finished and the watchers have caught up."""
        callers = {
            "items": (self._save_an_item, 0.1),
            "first rival": (lambda _, client: self._claim(client, P), 1),
            "second rival": (lambda _, client: self._claim(client, Q), 1),
            "installs": (self._install, 1),
            "records": (self._add_a_record, 0.05),
            "pairs": (self._add_a_pair, 0.1),
            "first updates": (lambda number, client: self._update_a_tally(number, client, "first"), 0.1),
            "second updates": (lambda number, client: self._update_a_tally(number, client, "second"), 0.1),
            "table changes": (self._change_the_table, 0.5),
        }
        with ThreadPoolExecutor(len(callers) + 2) as pool:
            self._watcher, self._follower = pool.submit(self._watch), pool.submit(self._follow_events)
            self._callers = {name: pool.submit(self._repeat, name, *caller) for name, caller in callers.items()}
            try:
                yield
                self._stop_writers()
                for caller in self._callers.values():
                    caller.result()
                last = save(self.operator, "page", {"name": "last"})["seq"]
                eventually(lambda: self._watcher.done() or self.told.watched[-1][0] >= last)
                record = add_row(self.operator, TALLY, name="last")["id"]
                eventually(lambda: self._follower.done() or self.told.events[-1]["recordId"] == record)
            finally:
                self._stop_writers()
                self._stopped.set()
            self._watcher.result()
            self._follower.result()

    def wait_for_progress(self):
        """Until a new item and a new record have been acknowledged."""
        before = self.successes.copy()
        for caller in (*self._callers.values(), self._watcher, self._follower):
            assert not caller.done(), caller.result()
        eventually(lambda: all(self.successes[name] > before[name] for name in ("items", "records")))

    def wait_for_every_kind(self):
        """Until a claim, an install and a pair have been acknowledged. One call may use up its client's time first."""
        told = self.told
        try:
            eventually(
                lambda: told.claims and {"whole"} in told.apps.values() and self.successes["pairs"],
                2.5 * PATIENCE_SECONDS,
            )
        except AssertionError as error:
            ended = {name: caller.exception() for name, caller in self._callers.items() if caller.done()}
            error.add_note(f"{self.successes=} {self.answers=} {told.apps=} {told.surprises=} {ended=}")
            raise

    def _stop_writers(self):
        self._stopping.set()
        self._start_line.abort()

    def _repeat(self, name, write, pause):
        chance = random.Random(f"{self._seed} {name}")
        for number in itertools.count(1):
            if self._stopping.wait(chance.uniform(0, 2 * pause)):
                return
            self.successes[name] += bool(write(number, chance.choice(self._clients)))

    def _send(self, call, *refusals):
        """The answer if it is a success. `refusals` are the reasons that the call may rightly be given."""
        try:
            answer = call()
        except httpx.TransportError:
            answer = None
        with self._counting:
            self.answers["none" if answer is None else answer.status_code] += 1
        if answer is None or answer.status_code == 503:
            return None
        if not answer.is_success:
            if not any(f'"{reason}"' in answer.text for reason in refusals):
                self.told.surprises.append(f"{answer.request.method} {answer.request.url.path}: {answer.text}")
            return None
        body = answer.json()
        if commit_id := body.get("data", body).get("commitId"):
            self.told.commits.add(commit_id)
        return body

    def _other(self, client):
        return self._clients[self._clients.index(client) - 1]

    def _save_an_item(self, number, client):
        name = f"page_{number}"
        if saved := self._send(lambda: put(client, "page", {"name": name}, P)):
            self.told.pages.add(name)
            self._send(lambda: self._other(client).get(f"/meta/page/{name}"))
        return saved

    def _claim(self, client, package):
        try:
            name = f"prize_{self._prize}"
            if self._start_line.wait() == 0:
                self._prize += 1
            won = self._send(lambda: put(client, "object", an_object(name), package), "OBJECT_OVERLAY_PACKAGE_MISMATCH")
            if won:
                self.told.claims.append((name, package))
            self._start_line.wait()
        except threading.BrokenBarrierError:
            return None
        return won

    def _install(self, number, client):
        name, apps = f"app{number}", self.told.apps
        if not self._send(lambda: artifacts.release(client, an_app(name))):
            return None
        self.told.releases.add(name)
        apps[name] = {"whole", "absent"}
        if not self._send(lambda: artifacts.request(self._other(client), name)):
            return None
        if number % 2:
            apps[name] = {"whole"}
        elif self._send(lambda: client.delete(f"{artifacts.INSTALL}/{artifacts.package_id(name)}", dropStorage=True)):
            apps[name] = {"absent"}
        return True

    def _add_a_record(self, number, client):
        table, name = self._table, f"single {number}"
        if added := self._send(lambda: client.post(f"/data/{table}", {"name": name, "size": str(number)})):
            self.told.records[table, name] = "size", str(number)
        return added

    def _add_a_pair(self, number, client):
        table, names = self._table, (f"left {number}", f"right {number}")
        operations = [{"object": table, "data": {"name": name, "size": str(number)}} for name in names]
        self.told.pairs.append([(table, name) for name in names])
        if added := self._send(lambda: client.post("/batch", {"operations": operations})):
            self.told.records |= {(table, name): ("size", str(number)) for name in names}
        return added

    def _update_a_tally(self, number, client, rival):
        path = f"/data/{TALLY}/{self._tallies[number % 2]}"
        return self._send(lambda: client.patch(path, {"name": f"{rival} {number}"}))

    def _change_the_table(self, number, client):
        """Converts a column under the record writers, adds a field, and fills it at once through the other gateway."""
        table, added = (self._table, self._added) if number % _CHANGES_PER_TABLE else (f"entry_{number}", ())
        added = (*added, field := f"extra_{number}")
        if table == self._table:
            self._added = added  # even if no answer comes, since the field may be there
        document = an_object(table, size="number" if number % 2 else "text", **dict.fromkeys(added, "text"))
        if not self._send(lambda: put(client, "object", document, P)):
            return None
        self._table, self._added = table, added
        self.told.tables.add(table)
        if self._send(lambda: self._other(client).post(f"/data/{table}", {"name": field, field: "at once"})):
            self.told.records[table, field] = field, "at once"
        return True

    def _watch(self):
        history, watched = self.operator.stub(HistoryServiceStub), self.told.watched
        while not self._stopped.wait(0.05):
            try:
                for commit in history.Watch(WatchRequest(after=watched[-1][0] if watched else 0), timeout=3):
                    watched.append((commit.revision, commit.id, len(commit.items)))
            except TenonError as error:
                if error.reason is not Reason.SERVICE_UNAVAILABLE:
                    raise

    def _follow_events(self):
        log, cursor = self.operator.stub(EventServiceStub), ""
        while not self._stopped.wait(0.05):
            try:
                for page in log.WatchEvents(WatchEventsRequest(after=cursor), timeout=3):
                    self.told.events.extend(map(_as_over_rest, page.events))
                    cursor = page.cursor
            except TenonError as error:
                if error.reason is not Reason.SERVICE_UNAVAILABLE:
                    raise


def _as_over_rest(event):
    changes = {
        name: {"before": json.loads(change.before.text), "after": json.loads(change.after.text)}
        for name, change in event.changes.items()
    }
    return {"id": event.id, "object": event.object, "recordId": event.record_id, "changes": changes}
