"""The command as a process, on a terminal of its own."""

import os
import pty
import select
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.processes import TENON
from tests.support.stack import OPERATOR, PASSWORD


class Screen:
    def __init__(self, descriptor, process):
        self._descriptor, self.process, self.text = descriptor, process, ""

    def wait_for(self, text):
        while text not in self.text:
            assert select.select([self._descriptor], [], [], 60)[0], self.text
            self.text += os.read(self._descriptor, 65536).decode(errors="replace")

    def answer(self, prompt, line):
        self.wait_for(prompt)
        os.write(self._descriptor, f"{line}\n".encode())


@contextmanager
def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(
        [TENON, *arguments], env=os.environ | {"TERM": "xterm"}, start_new_session=True, **streams
    )
    try:
        yield Screen(ours, process)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_login_asks_and_does_not_show_the_password(start_stack):
    with on_a_terminal("login", start_stack().grpc_address) as screen:
        screen.answer("Email", OPERATOR)
        screen.answer("Password: ", PASSWORD)  # the space comes once echo is off
        screen.wait_for("Logged in")
        assert PASSWORD not in screen.text


def test_apply_shows_its_progress_asks_and_lands_only_what_was_agreed_to(live, edit):
    edit("objects/shop_order.yaml", "  notes: {type: text, label: Notes}\n", "")
    for meanwhile, answer, outcome, status in (
        (None, "", "Nothing was changed", 1),
        ({"notes": "unseen"}, "y", "The plan is stale", 1),
        (None, "y", "Applied as revision 2", 0),
    ):
        with on_a_terminal("apply") as screen:
            screen.wait_for("Go ahead?")
            assert "Planning" in screen.text
            if meanwhile:
                live.records.create("shop_order", meanwhile)
            screen.answer("Go ahead?", answer)
            screen.wait_for(outcome)
            assert screen.process.wait(60) == status


@pytest.mark.parametrize("command", [[], ["apply"], ["restore"], ["keys", "create"], ["admin", "probe"]])
def test_help_shows_no_value_beside_a_flag(command):
    shown = subprocess.run([TENON, *command, "--help"], capture_output=True, text=True, check=True).stdout
    assert "Show this message" in shown
    assert "bool" not in shown


def test_the_shell_completes_commands_and_types():
    for words, expected in (("tenon pl", ["plan"]), ("tenon get dash", ["dashboards"])):
        asking = {"_TENON_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        assert (
            subprocess.run([TENON], env=os.environ | asking, capture_output=True, text=True).stdout.split() == expected
        )
