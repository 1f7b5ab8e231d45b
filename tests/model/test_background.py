import queue
import threading

import pytest

from tenon_model.background import BackgroundWorker
from tenon_model.errors import Reason, TenonError

PATIENCE, NEVER = 30, 3_600


class Scripted(BackgroundWorker):
    """Does the given steps in order, and then waits to be woken."""

    def __init__(self, *steps, **options):
        super().__init__("scripted", **{"retry_pause": 0, "stop_patience": PATIENCE} | options)
        self.steps, self.calls = list(steps), queue.SimpleQueue()

    def run_next(self):
        self.calls.put(threading.current_thread())
        return self.steps.pop(0)(self) if self.steps else None

    def await_calls(self, count):
        return [self.calls.get(timeout=PATIENCE) for _ in range(count)]


def test_a_wake_ends_the_pause_and_one_during_the_work_is_not_lost():
    worker = Scripted(lambda worker: worker.wake() or NEVER, first_pause=NEVER)
    worker.start()
    worker.wake()

    worker.await_calls(2)

    worker.stop()
    assert worker.calls.empty()


@pytest.mark.parametrize(
    ("error", "is_logged"),
    [
        (TenonError(Reason.SERVICE_UNAVAILABLE, "Away."), False),
        (TenonError(Reason.PERMISSION_DENIED, "No."), True),
        (KeyError("x"), True),
    ],
)
def test_the_work_goes_on_after_a_failure_which_is_logged_unless_it_is_an_outage(error, is_logged, caplog):
    def fail(worker):
        raise error

    worker = Scripted(fail)
    worker.start()
    worker.await_calls(2)
    worker.stop()

    assert any(record.exc_info and record.exc_info[1] is error for record in caplog.records) == is_logged


def test_a_stop_ends_every_thread_whether_it_pauses_or_sleeps():
    together = threading.Barrier(3, timeout=PATIENCE)

    def step(worker):
        if together.wait() == 0:
            worker.sleep(NEVER)

    worker = Scripted(step, step, step, threads=3)
    worker.start()
    threads = worker.await_calls(3)

    worker.stop()

    assert [thread.is_alive() for thread in threads] == [False] * 3


def test_a_stop_leaves_work_behind_that_outlasts_its_patience():
    released = threading.Event()
    worker = Scripted(lambda worker: released.wait(PATIENCE) and 0, stop_patience=0)
    worker.start()
    [thread] = worker.await_calls(1)

    worker.stop()

    assert thread.is_alive()
    released.set()
    thread.join(PATIENCE)
    assert worker.calls.empty()
