"""The commands of docs/backup.md, under compose."""

import subprocess
from contextlib import closing

from tests.support.backups import Place
from tests.support.compose import Compose
from tests.support.items import add_row, an_object, names, save
from tests.support.processes import PATIENCE_SECONDS, clean_environment
from tests.support.records import column
from tests.support.stack import Stack, ok, refused


def tools(compose, program, *arguments, stdin=b""):
    """`docker compose run --rm -T tools ARGUMENTS`."""
    settings = clean_environment(**compose.settings("tools"))
    return subprocess.run(
        [program, *arguments], input=stdin, env=settings, capture_output=True, timeout=PATIENCE_SECONDS
    )


def test_three_databases_are_restored_and_their_key_rotated_under_running_replicas(tmp_path, program):
    """The backup also moves them to SQLite."""
    with Compose(tmp_path, program, replicas={"metadata": 2, "records": 2}) as compose:
        operator = compose.sign_in_as_operator()
        save(operator, "object", an_object("gadget"))
        add_row(operator, "gadget", name="kept")
        backup = tools(compose, program, "backup", "-")
        assert backup.returncode == 0, backup.stderr
        add_row(operator, "gadget", name="lost")
        save(operator, "object", an_object("later"))
        assert "later" in names(operator, "object")

        assert "`tools` container" in compose.run("metadata", "backup", "-").stderr
        restored = tools(compose, program, "restore", "--replace", "-", stdin=backup.stdout)
        assert restored.returncode == 0, restored.stderr

        refused(operator.get("/data/gadget"), 401, "UNAUTHENTICATED")
        operator = compose.sign_in_as_operator()
        for _ in range(2):  # the replicas take turns
            assert "later" not in names(operator, "object")
            assert column(operator, "gadget") == ["kept"]
        assert compose.run("metadata", "check").returncode == 0
        key = compose.secret("metadata", "/run/secrets/secret-key")
        the_key_is_rotated_for_every_running_container(compose, program)

    (file := tmp_path / "piped.tenon").write_bytes(backup.stdout)
    place = Place(tmp_path / "one")
    place.run("restore", file, OS_SECRET_KEY=key)
    with closing(Stack(place.folder, OS_SECRET_KEY=key)) as stack:
        assert column(stack.operator, "gadget") == ["kept"]


def the_key_is_rotated_for_every_running_container(compose, program):
    operator, old = compose.sign_in_as_operator(), compose.secret("records", "/run/secrets/secret-key")
    save(operator, "object", an_object("safe", pin="secret"))
    once = {"body": {"pin": "1234"}, "headers": {"idempotency-key": "once"}}
    first = ok(operator.post("/data/safe", **once), 201)
    rotated = tools(compose, program, "admin", "rotate-key", "--grace", "0")
    assert rotated.returncode == 0, rotated.stderr
    [new] = {
        compose.secret(name, "/run/secrets/secret-key") for name in ("identity", "metadata", "records", "automation")
    }
    assert new != old
    assert ok(operator.post("/data/safe", **once), 201) == first
    assert tools(compose, program, "backup", "-").returncode == 0
