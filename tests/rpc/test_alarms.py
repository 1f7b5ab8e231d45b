"""The alarm by which a slow job's thread loses the event loop."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_rpc.alarms import Alarm, new_alarm
from tests.support.processes import PATIENCE_SECONDS


@pytest.mark.parametrize("make", [Alarm, new_alarm])
def test_an_alarm_rings_once_and_not_before_its_latest_setting(make):
    alarm = make()

    def await_ringing():
        alarm.wait()
        return time.monotonic()

    with ThreadPoolExecutor(1) as waiter:
        alarm.set(0)
        waiter.submit(await_ringing).result(PATIENCE_SECONDS)
        again = waiter.submit(await_ringing)
        with pytest.raises(TimeoutError):
            again.result(0.02)
        alarm.set(0.01)
        again.result(PATIENCE_SECONDS)

        alarm.set(0.001)
        alarm.set(0.05)
        assert waiter.submit(await_ringing).result(PATIENCE_SECONDS) >= alarm.due
