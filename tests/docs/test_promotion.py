"""The guide to promoting an app works as written, between two servers."""

import os
import subprocess

from tests.docs.test_pages import shell_blocks
from tests.support.processes import TENON, clean_environment
from tests.support.stack import OPERATOR, PASSWORD, ok


def test_an_app_goes_from_staging_to_production_and_back_with_its_values(start_stack, tmp_path):
    staging, production = start_stack(), start_stack()
    settings = clean_environment(
        PATH=f"{TENON.parent}{os.pathsep}{os.environ['PATH']}",
        TENON_CONFIG_DIR=str(tmp_path / "config"),
        STAGING=staging.grpc_address,
        PRODUCTION=production.grpc_address,
    )

    def run(*blocks):
        done = subprocess.run(
            ["bash", "-euc", "".join(blocks)], cwd=tmp_path, env=settings, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    ship, *promote, go_back = shell_blocks("docs/promote-from-staging.md")
    run(*(f"echo '{PASSWORD}' | tenon login ${name} --email {OPERATOR}\n" for name in ("PRODUCTION", "STAGING")), ship)
    task = ok(production.operator.post("/data/chores_task", {"name": "Gate", "notes": "A hinge"}), 201)["id"]

    run(*promote)
    assert ok(production.operator.get(f"/data/chores_task/{task}"))["record"]["details"] == "A hinge"
    run(go_back)
    assert ok(production.operator.get(f"/data/chores_task/{task}"))["record"]["notes"] == "A hinge"
