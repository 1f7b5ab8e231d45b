"""urllib3 is loaded at first use, by whichever threads of a new process need it."""

import subprocess
import sys

import pytest

from tests.support.receivers import Receiver

RACE = """
import sys
from concurrent.futures import ThreadPoolExecutor, wait

from tenon_model.objects.contacts import web_address
from tenon_outbound.http import GuardedClient
from tenon_outbound.policy import OutboundPolicy
from tenon_outbound.requests import Request

url, use = sys.argv[1:]
uses = {
    "send": lambda: GuardedClient(OutboundPolicy.parse("127.0.0.1")).send(Request("GET", url)).status,
    "link": lambda: web_address("tenon.test/a"),
}
second = []

def interrupt(event, arguments):
    if event == "import" and arguments[0] == "urllib3.connection" and not second:
        second.append(ThreadPoolExecutor().submit(uses[use]))
        print("overtook" if wait(second, 0.3).done else "waited")

sys.addaudithook(interrupt)
print(uses["send"](), second[0].result())
"""


@pytest.mark.parametrize(("use", "result"), [("send", "200"), ("link", "https://tenon.test/a")])
def test_a_thread_waits_for_the_library_that_another_has_half_loaded(use, result):
    with Receiver() as receiver:
        command = [sys.executable, "-c", RACE, receiver.url, use]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.stdout.split() == ["waited", "200", result], ended.stderr
