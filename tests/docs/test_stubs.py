"""Another project makes stubs as the manual says, and calls a server with them."""

import importlib.metadata
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.records import column
from tests.support.stack import example

ROOT = Path(__file__).parents[2]


def test_stubs_made_as_the_manual_says_call_a_server(start_stack, tmp_path):
    install, generate, program = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/grpc.md").read_text(), re.DOTALL)
    assert all(map(importlib.metadata.version, install.removeprefix("pip install").split()))
    stack, project = start_stack(artifacts=[example("library")]), tmp_path / "project"
    project.mkdir()
    (project / "example.py").write_text(program.replace("127.0.0.1:50051", stack.grpc_address))
    # Without `site`, Python has the installed libraries and nothing of Tenon, which is installed as editable.
    script = f"""
        python() {{ "{sys.executable}" -S "$@"; }}
        if python -c 'import tenon' 2>/dev/null; then exit 9; fi
        {generate}
        python example.py
    """
    settings = {"TENON": str(ROOT), "TOKEN": stack.operator.token, "PYTHONPATH": sysconfig.get_path("purelib")}
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=project,
        env=settings | {"PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout.splitlines()) == (0, ["Octavia Butler", "OBJECT_NOT_FOUND"]), done.stderr
    assert "Octavia Butler" in column(stack.operator, "library_author")
