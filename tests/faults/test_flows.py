"""Runs, timers and deliveries, while two replicas of the automation service are killed over and over."""

import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tenon_model import clock
from tests.faults.effort import LONG, SEED
from tests.support.deliveries import deliveries, subscribe
from tests.support.flows import NOTE, create, flow, node, save, wait
from tests.support.postgres import free_port
from tests.support.processes import Process, eventually
from tests.support.receivers import Receiver
from tests.support.records import column, create_many, define, query
from tests.support.stack import ok

KILLS = 200 if LONG else 4
TICKS = 30 if LONG else 2
TASKS_PER_KILL = 5
BACKLOG = 100
"""The most unfinished tasks before more are added. A replica that is killed as soon as it starts falls behind, so
without a bound most runs would take all their steps after the last kill."""


def test_each_run_timer_and_delivery_counts_once_however_often_its_process_is_killed(apart, postgres, tmp_path):
    began, first = time.monotonic(), apart.processes["automation"]
    arguments = ["serve", "automation", "--data", apart.data, "--grpc-port", free_port()]
    apart.processes["second"] = second = Process(tmp_path / "second.log", arguments, first.settings, forked=True)
    apart.operator = operator = apart.sign_in()
    with Receiver() as receiver, telling_what_is_outstanding(apart, postgres), ThreadPoolExecutor() as threads:
        furnish(apart, receiver)
        struck = threads.map(strike, [operator] * 2, [first, second], "ab")
        tasks = [name for names in struck for name in names]
        for replica in first, second:
            replica.kill()
        create_many(operator, "task", [{"name": "unattended"}])
        tasks.append("unattended")
        first.start()
        last_kill, expected = time.monotonic(), notes_for(tasks)

        def has_settled():
            time.sleep(0.2)
            unfinished = [ok(operator.get("/automation/_runs", status=each))["runs"] for each in ("paused", "running")]
            return not any(unfinished) and not deliveries(operator, status="pending") and notes(operator) >= expected

        eventually(lambda: operator.get("/automation/_runs").is_success)
        eventually(has_settled, 120)
        drained = time.monotonic() - last_kill
        assert notes(operator) == expected
        assert errors_of(first) == []
        assert ok(operator.get("/automation/_runs", status="failed"))["runs"] == []
        for path, name_in in ("/hook", lambda body: body["after"]["name"]), ("/node", lambda body: body["name"]):
            ids = defaultdict(set)
            for request in receiver.at(path):
                if request.body:  # or its sender died between the headers and the body
                    ids[name_in(request.json)].add(request.headers["webhook-id"])
            assert {name: len(each) for name, each in ids.items()} == dict.fromkeys(tasks, 1)
            assert len(set().union(*ids.values())) == len(tasks)
    repeats = len(receiver.requests) - 2 * len(tasks)
    print(
        f"\nseed {SEED}, {time.monotonic() - began:.0f} s, {KILLS} kills, {len(tasks)} runs, {TICKS} ticks, "
        f"{repeats} sent again, settled {drained:.0f} s after the last kill"
    )


def furnish(deployment, receiver):
    operator = deployment.operator
    ok(operator.put("/meta/object/note", NOTE))
    define(deployment, "task", {"name": "text"})
    subscribe(operator, receiver, object_name="task")

    def save_with(start, *parts):
        document = flow(*parts, runAs="system")
        document["nodes"][0]["config"] = start
        save(operator, document)

    tell = node("tell", "http", url=f"{receiver.url}/node", body={"name": "{name}"}, durable=True)
    steps = create("before", "{name} began"), wait("pause", 50), create("after", "{name} woke"), tell
    save_with({"objectName": "task", "triggerType": "record-after-create"}, "work", *steps)
    for number in range(TICKS):
        once = {"type": "once", "at": clock.iso(clock.now() + 4_000 * (number + 1))}
        save_with({"schedule": once}, f"tick_{number}", create("add", f"tick {number}"))
    ok(operator.post("/apps/none/none"), 404)  # automation sees the schedules before it is first killed


def strike(operator, replica, label):
    """Each kill comes while the work that new tasks cause is under way. Returns their names."""
    chance, names = random.Random(f"{SEED} {label}"), []
    for _ in range(KILLS // 2):
        replica.wait_until_ready()
        eventually(lambda: has_room(operator))
        names += (new := [f"{label}{len(names) + number}" for number in range(TASKS_PER_KILL)])
        create_many(operator, "task", [{"name": name} for name in new])
        time.sleep(chance.uniform(0.02, 0.3))
        replica.kill()
        assert errors_of(replica) == []  # the next start empties its log
        replica.start()
    return names


def errors_of(replica):
    return [line for line in replica.log.read_text().splitlines() if '"level": "ERROR"' in line]


def has_room(operator):
    time.sleep(0.1)
    tasks = ok(query(operator, "task", limit=0))["total"]
    return tasks - ok(query(operator, "note", where={"name": {"$endsWith": " woke"}}, limit=0))["total"] <= BACKLOG


def notes_for(tasks):
    ticks = Counter(f"tick {number}" for number in range(TICKS))
    return ticks + Counter(f"{name} {step}" for name in tasks for step in ("began", "woke"))


def notes(operator):
    return Counter(names_of(operator, "note"))


def names_of(operator, object_name):
    found = []
    while page := column(operator, object_name, limit=1000, offset=len(found)):
        found += page
    return found


@contextmanager
def telling_what_is_outstanding(deployment, postgres):
    """Adds it to a failure, since the database does not outlive the test."""
    try:
        yield
    except AssertionError as failure:
        database = deployment.processes["automation"].settings["OS_DATABASE_URL"].rpartition("/")[2]
        figures = f"count(*), max(attempts), min(due_at) - {clock.now()}, max(due_at) - {clock.now()}"
        for table, groups in ("flow_runs", "status"), ("timers", "kind"), ("deliveries", "kind, status, error"):
            failure.add_note(f"{table} by {groups}: count, most attempts, ms until the first and the last are due")
            for row in postgres.admin(f"SELECT {groups}, {figures} FROM {table} GROUP BY {groups}", database):
                failure.add_note(f"  {row}")
        expected, found = notes_for(names_of(deployment.operator, "task")), notes(deployment.operator)
        for what, names in ("missing", expected - found), ("doubled", found - expected):
            failure.add_note(f"{names.total()} notes are {what}, such as {list(names)[:20]}")
        raise
