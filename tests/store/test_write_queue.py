"""This process is worker 0 of a group, and a child is worker 1."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from tenon_model.admission import context, requesters
from tenon_model.errors import Reason, TenonError
from tenon_store.database import Database
from tenon_store.writers.group import WorkerGroup
from tests.support.processes import PATIENCE_SECONDS, eventually

OTHER_WORKER = """
import pathlib, sys, threading
from tenon_model.admission import context, requesters
from tenon_store.database import Database
from tenon_store.writers.group import WorkerGroup

database = Database(pathlib.Path(sys.argv[1]), shared=WorkerGroup(list(map(int, sys.argv[2:])), 1).files[0])

def write(organization, *holds):
    context.requester.set(requesters.of_member(organization, ""))
    with database.write(grouped=True) as tx:
        tx.exec_driver_sql(f"INSERT INTO turns VALUES ('{organization} there')")
        if holds:
            print("holding", flush=True)
            threading.Event().wait()
        tx.commit()

for line in sys.stdin:
    threading.Thread(target=write, args=line.split()).start()
"""


class Workers:
    def __init__(self, path):
        group = WorkerGroup.create(2)
        self.database = Database(path, shared=group.files[0])
        with self.database.write() as tx:
            tx.exec_driver_sql("CREATE TABLE turns (who TEXT)")
            tx.commit()
        command = [sys.executable, "-c", OTHER_WORKER, path, *map(str, group.descriptors)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.other = subprocess.Popen(command, pass_fds=group.descriptors, text=True, **pipes)

    def close(self):
        with self.other:
            self.other.kill()
        self.database.close()

    def write_here(self, organization, meanwhile=lambda: None):
        member = requesters.of_member(organization, "")
        with context.setting(context.requester, member), self.database.write(grouped=True) as tx:
            tx.exec_driver_sql(f"INSERT INTO turns VALUES ('{organization} here')")
            meanwhile()
            tx.commit()

    def write_there(self, line):
        print(line, file=self.other.stdin, flush=True)

    def queue_there(self, organization):
        self.write_there(organization)
        eventually(lambda: self.database._writer._expiries[1])

    def turns(self, count):
        def stored():
            with self.database.read() as tx:
                return tx.scalars(sa.text("SELECT who FROM turns ORDER BY rowid")).all()

        eventually(lambda: len(stored()) >= count)
        return stored()


@pytest.fixture
def workers(tmp_path):
    with closing(Workers(tmp_path / "test.db")) as started:
        yield started


@pytest.fixture
def threads(workers):
    with ThreadPoolExecutor(8) as pool:
        yield pool
        workers.other.kill()


def test_a_write_passes_the_one_that_a_busy_organization_has_waiting_in_another_worker(workers, threads):
    def others_queue():
        workers.queue_there("a")
        threads.submit(workers.write_here, "b")
        eventually(lambda: workers.database._writer.waiting)

    workers.write_here("a", others_queue)
    assert workers.turns(3) == ["a here", "b here", "a there"]


def test_a_write_in_another_worker_passes_those_that_a_busy_organization_has_waiting_here(workers, threads):
    def others_queue():
        for _ in range(3):
            threads.submit(workers.write_here, "a")
        eventually(lambda: workers.database._writer.waiting == 3)
        workers.queue_there("b")

    workers.write_here("a", others_queue)
    assert workers.turns(5) == ["a here", "b there", "a here", "a here", "a here"]


def test_no_write_is_lost_when_both_workers_are_busy(workers, threads):
    workers.write_there("\n".join("abc" * 30))
    list(threads.map(workers.write_here, "abc" * 30))
    assert sorted(workers.turns(180)) == sorted([f"{a} {b}" for a in "abc" for b in ("here", "there")] * 30)


def test_a_wait_for_another_worker_ends_with_the_client_or_with_that_worker(workers, threads):
    workers.write_there("a holds")
    assert workers.other.stdout.readline() == "holding\n"

    def until_gone():
        with context.setting(context.wanted, lambda: not gone.is_set()):
            workers.write_here("b")

    gone = threading.Event()
    abandoned, patient = threads.submit(until_gone), threads.submit(workers.write_here, "c")
    eventually(lambda: workers.database._writer.waiting == 2)
    gone.set()
    refusal = abandoned.exception(PATIENCE_SECONDS)
    assert isinstance(refusal, TenonError)
    assert refusal.reason is Reason.SERVICE_UNAVAILABLE

    workers.other.kill()
    patient.result(PATIENCE_SECONDS)
    assert workers.turns(1) == ["c here"]


def test_a_worker_that_freezes_in_the_queue_loses_its_turn(workers):
    def another_queues_and_freezes():
        workers.queue_there("b")
        workers.other.send_signal(signal.SIGSTOP)
        os.waitpid(workers.other.pid, os.WUNTRACED)

    workers.write_here("a", another_queues_and_freezes)
    workers.write_here("a")
    workers.other.send_signal(signal.SIGCONT)
    assert workers.turns(3) == ["a here", "a here", "b there"]
