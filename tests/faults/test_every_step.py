import json
import subprocess
import sys

import pytest

from tests.support.image import ROOT


@pytest.mark.parametrize("fault", ["fail", "kill"])
def test_a_fault_at_any_step_leaves_the_state_before_or_after_and_the_retry_succeeds(tmp_path, database_url, fault):
    command = [sys.executable, "-m", "tests.faults.life_cycle", fault, tmp_path, *filter(None, [database_url])]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=1800)
    assert ended.returncode == 0, ended.stderr
    steps = json.loads(ended.stdout)
    print(f"\n{fault} on {'PostgreSQL' if database_url else 'SQLite'}: {steps}")
    assert steps.keys() == {"install", "upgrade", "rollback", "uninstall"}
    assert min(steps.values()) > 5
