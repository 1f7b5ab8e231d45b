"""Workers that show no sign of life. The tests make the beats themselves, so none waits for a minute."""

import sys

import httpx
import psutil
import pytest

from tenon_gateway.app import create_app
from tenon_rpc.workers import Workers
from tenon_server.workers.heartbeats import MISSED_BEATS, Heartbeats
from tests.support.processes import ACCOUNT, Deployment, eventually
from tests.support.stack import ok, refused
from tests.system.test_workers import TWO, has_ended, operator_at, workers_of

HURRIED_TENON = """
import pathlib, runpy, sys
from tenon_server.workers.heartbeats import MISSED_BEATS, Heartbeats

folder, beat = pathlib.Path(__file__).parent, Heartbeats.beat

def hurried(heartbeats):
    if hurries := (folder / "hurry").exists():
        (folder / "hurry").unlink()
    for _ in range(MISSED_BEATS + 1 if hurries else 1):
        beat(heartbeats)

Heartbeats.beat = hurried
runpy.run_path(str(pathlib.Path(sys.executable).with_name("tenon")), run_name="__main__")
"""


@pytest.fixture
def two():
    first, hung = Workers.create(2), []
    return Heartbeats(first, hung.append), Heartbeats(Workers(first.descriptors, 1)), hung


def beat(heartbeats, times):
    for _ in range(times):
        heartbeats.beat()


def test_a_worker_hangs_only_once_it_has_missed_many_beats_in_a_row(two):
    first, second, hung = two
    for _ in range(3):
        second.beat()
        beat(first, MISSED_BEATS)
    assert hung == []
    first.beat()
    assert hung == [1]


def test_a_successor_has_all_the_time_to_start(two):
    first, _, hung = two
    beat(first, MISSED_BEATS - 1)
    first.expect(1)
    beat(first, MISSED_BEATS)
    assert hung == []
    first.beat()
    assert hung == [1]


def test_the_probes_fail_in_another_worker_for_as_long_as_the_command_hangs(start_stack, two):
    first, second, _ = two
    app = create_app(start_stack().node.public, command_hangs=lambda: second.hangs(0))
    with httpx.Client(transport=httpx.WSGITransport(app), base_url="http://tenon/api/v1") as http:
        for path in ("/health", "/ready"):
            beat(second, MISSED_BEATS + 1)
            refused(http.get(path), 503, "SERVICE_UNAVAILABLE")
            first.beat()
            ok(http.get(path))


def test_a_worker_that_hangs_is_killed_and_replaced(tmp_path):
    (program := tmp_path / "hurried").write_text(f"#!{sys.executable}{HURRIED_TENON}")
    program.chmod(0o700)
    with Deployment(tmp_path, TWO, program=program, **ACCOUNT) as server:
        server.operator, (_, victim) = server.sign_in(), workers_of(server)
        victim.suspend()
        eventually(lambda: victim.status() == psutil.STATUS_STOPPED)
        (tmp_path / "hurry").touch()
        eventually(lambda: has_ended(victim))
        [successor] = eventually(lambda: [each for each in workers_of(server)[1:] if each != victim])
        with operator_at(server, successor) as operator:
            ok(operator.get("/packages"))
        assert "Worker 1 showed no sign of life" in server.processes["all"].log.read_text()
