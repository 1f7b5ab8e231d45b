import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.processes import DEFAULT_WORKERS, TENON, Process, clean_environment

DOCS = Path(__file__).parents[2] / "docs"
NEXT = "=== next block ==="


@pytest.mark.parametrize("page", ["tutorial.md", "add-logic.md"])
def test_a_guide_runs_as_written_and_prints_what_it_shows(tmp_path, page):
    text = (DOCS / page).read_text()
    (serve, _), *steps = re.findall(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", text, re.DOTALL)
    # The default ports may be taken.
    server = Process(tmp_path / "log", [*shlex.split(serve)[1:], "--http-port", 0, "--grpc-port", 0], DEFAULT_WORKERS)
    try:
        server.wait_until_ready()
        done = subprocess.run(
            ["bash", "-euc", f"echo '{NEXT}'\n".join(commands for commands, _ in steps)],
            env=clean_environment(PATH=f"{TENON.parent}{os.pathsep}{os.environ['PATH']}"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
    finally:
        server.kill()
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    for (commands, shown), printed in zip(steps, done.stdout.split(NEXT), strict=True):
        assert [line for line in shown.splitlines() if line not in printed.splitlines()] == [], commands + printed
