import errno
import fcntl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from tenon_metadata.ledger.head import current_position
from tenon_model.admission import interpreter
from tenon_model.errors import OUTCOME_UNKNOWN, TenonError
from tenon_store.backends.sqlite import commits
from tenon_store.database import Database
from tests.support.items import a_view, an_object, item, save
from tests.support.processes import PATIENCE_SECONDS, eventually

notes = sa.Table("notes", sa.MetaData(), sa.Column("id", sa.Integer, primary_key=True))
REAL_SYNC = commits.sync


class Disk:
    """Syncs for real, but only while it is `moving`."""

    def __init__(self):
        self.begun, self.moving, self.failing = 0, threading.Event(), False
        self.moving.set()

    def sync(self, descriptor):
        self.begun += 1
        assert self.moving.wait(PATIENCE_SECONDS)
        if self.failing:
            raise OSError(errno.EIO, "Input/output error")
        REAL_SYNC(descriptor)


@pytest.fixture
def database(tmp_path):
    (tmp_path / "test.db").symlink_to("elsewhere.db")
    with closing(Database(tmp_path / "test.db")) as opened:
        with opened.write() as tx:
            notes.create(tx)
            tx.commit()
        yield opened


@pytest.fixture
def disk(database, monkeypatch):
    monkeypatch.setattr(commits, "sync", (disk := Disk()).sync)
    monkeypatch.setattr(commits, "_LARGE_SECONDS", PATIENCE_SECONDS)
    return disk


@pytest.fixture
def threads(disk):
    with ThreadPoolExecutor(10) as pool:
        yield pool
        disk.moving.set()


def add(database, *ids, grouped=True):
    with database.write(grouped=grouped) as tx:
        for each in ids:
            tx.execute(notes.insert().values(id=each))
        tx.commit()


def stored(database, seen=lambda: None):
    with database.read() as tx:
        ids = tx.scalars(sa.select(notes.c.id).order_by(notes.c.id)).all()
        seen()
        return ids


def test_writes_that_wait_for_the_disk_share_one_sync_and_each_fails_alone(database, disk, threads):
    disk.moving.clear()
    first = threads.submit(add, database, 1)
    eventually(lambda: disk.begun)
    refused = threads.submit(add, database, 9, 1)
    later = [threads.submit(add, database, each) for each in range(2, 8)]
    eventually(lambda: database._commits.latest() == 7 and not database._writer.used)
    assert not any(write.done() for write in [first, refused, *later])

    disk.moving.set()
    assert [write.exception() for write in [first, *later]] == [None] * 7
    assert isinstance(refused.exception(), sa.exc.IntegrityError)
    assert stored(database) == [1, 2, 3, 4, 5, 6, 7]
    assert disk.begun == 2


def test_a_write_steps_aside_only_once_several_syncs_in_a_row_were_slow(database, disk, monkeypatch):
    waits = []
    monkeypatch.setattr(interpreter, "before_a_wait", [lambda: waits.append(disk.begun)])
    monkeypatch.setattr(commits, "_SLOW_SYNC_SECONDS", 0)
    monkeypatch.setattr(database._commits, "_slow_syncs", 0)
    for each in range(commits._RECENT_SYNCS + 1):
        add(database, each)
    assert waits == [commits._RECENT_SYNCS]


def test_a_read_does_not_end_before_what_it_saw_is_on_disk(database, disk, threads):
    disk.moving.clear()
    threads.submit(add, database, 1)
    eventually(lambda: disk.begun)
    read = threads.submit(stored, database, (seen := threading.Event()).set)
    assert seen.wait(PATIENCE_SECONDS)
    with pytest.raises(TimeoutError):
        read.result(0.05)

    disk.moving.set()
    assert read.result() == [1]
    assert disk.begun == 1


def test_a_saved_item_is_not_served_before_it_is_on_disk(start_stack, disk, threads):
    stack = start_stack()
    operator, environment = stack.operator, stack.node.database_of("metadata")
    save(operator, "object", an_object("note"))
    save(operator, "view", view := a_view("note.all", label="Before"))
    assert item(operator, "view", "note.all")["label"] == "Before"
    before = current_position(environment)
    disk.moving.clear()
    write = threads.submit(save, operator, "view", view | {"label": "After"})
    eventually(lambda: current_position(environment) != before)
    read = threads.submit(item, operator, "view", "note.all")
    with pytest.raises(TimeoutError):
        read.result(0.2)
    assert not write.done()

    disk.moving.set()
    assert read.result()["label"] == "After"
    write.result()


def test_a_worker_that_hangs_in_its_sync_holds_up_neither_reads_nor_writes(
    database, disk, threads, tmp_path, monkeypatch
):
    with (tmp_path / "elsewhere.db-wal").open("rb") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        monkeypatch.setattr(commits, "_OVERDUE_SECONDS", 0.01)
        threads.submit(add, database, 1).result(PATIENCE_SECONDS)
        monkeypatch.setattr(commits, "_OVERDUE_SECONDS", 2 * PATIENCE_SECONDS)
        threads.submit(add, database, 2).result(PATIENCE_SECONDS)
        assert (threads.submit(stored, database).result(PATIENCE_SECONDS), disk.begun) == ([1, 2], 2)

        fcntl.flock(log, fcntl.LOCK_UN)
        database._commits._turn.result(PATIENCE_SECONDS)
        add(database, 3)
        fcntl.flock(log, fcntl.LOCK_EX)
        write = threads.submit(add, database, 4)
        with pytest.raises(TimeoutError):  # they take turns again
            write.result(0.05)
    write.result(PATIENCE_SECONDS)


def test_sqlite_itself_syncs_every_write_that_is_not_grouped(database, disk):
    def synchronous(*, grouped):
        with database.write(grouped=grouped) as tx:
            return tx.exec_driver_sql("PRAGMA synchronous").scalar()

    normal, full = 1, 2
    assert [synchronous(grouped=each) for each in (False, True, False)] == [full, normal, full]


def test_a_large_write_is_synced_before_a_reader_can_see_it(database, disk, threads, monkeypatch):
    monkeypatch.setattr(commits, "_LARGE_SECONDS", -1)
    disk.moving.clear()
    write = threads.submit(add, database, 1)
    eventually(lambda: disk.begun)
    assert stored(database) == []

    disk.moving.set()
    write.result()
    assert disk.begun == 2


def test_after_a_failed_sync_no_write_builds_on_that_log(database, disk, tmp_path):
    disk.failing = True
    with pytest.raises(TenonError, match=OUTCOME_UNKNOWN):
        add(database, 1)
    assert stored(database) == [1]

    disk.failing = False
    with database.write():
        assert (tmp_path / "elsewhere.db-wal").stat().st_size == 0
    add(database, 2)
    assert stored(database) == [1, 2]
    assert disk.begun == 2
