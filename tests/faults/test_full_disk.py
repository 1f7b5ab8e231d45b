"""A real file system that fills up: a small tmpfs, in a mount namespace of the test's own."""

import itertools
import os
import secrets
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import artifacts
from tests.support.items import an_object, names, problems, put, rows, save
from tests.support.processes import ACCOUNT, TENON, Deployment, clean_environment
from tests.support.stack import ok, refused


@contextmanager
def small_disk(folder, user=None):
    """The id of the process that sees it at `folder`, and the path at which others do."""
    script = 'mount -t tmpfs -o size=32m tmpfs "$0" && echo mounted && read _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, user=user, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine allows no user namespace, in which to mount a small file system")
        yield holder.pid, Path(f"/proc/{holder.pid}/root{folder}")


def fill(ballast):
    """As the disk's owner, since its namespace knows no other user."""
    command = ["dd", "if=/dev/zero", f"of={ballast}", "bs=64k"]
    filled = subprocess.run(
        command, capture_output=True, user=(owner := ballast.parent.stat()).st_uid, group=owner.st_gid
    )
    assert (filled.returncode, ballast.stat().st_size > 0) == (1, True), filled.stderr


def noise():
    return secrets.token_hex(100_000)


def run_out_of_room(server, disk):
    operator = server.sign_in()
    save(operator, "object", an_object("gadget", notes="textarea"))
    writes = {
        "pages": lambda name: put(operator, "page", {"name": name, "description": noise()}),
        "records": lambda name: operator.post("/data/gadget", {"name": name, "notes": noise()}),
        "installs": lambda name: artifacts.send(operator, artifacts.artifact(name, objects=[an_object(f"{name}_a")])),
        "releases": lambda name: artifacts.release(operator, artifacts.artifact(name, readme=noise())),
    }
    numbers, acknowledged = itertools.count(), {kind: set() for kind in writes}

    def there():
        listed = ok(operator.get("/marketplace/packages"))["packages"]
        return {
            "pages": set(names(operator, "page")),
            "records": {row["name"] for row in rows(operator, "gadget", select="name")},
            "installs": set(artifacts.installed(operator)),
            "releases": {each["packageId"].rpartition(".")[2] for each in listed},
        }

    for cache in disk.glob("*/*/pg_internal.init"):  # as a vacuum may, after which PostgreSQL takes no new connection
        cache.unlink()
    fill(disk / "ballast")
    for kind, write in writes.items():
        while (answer := write(name := f"n{next(numbers)}")).is_success:  # until the files' own slack is used up
            acknowledged[kind].add(name)
        assert "disk is full" in refused(answer, 507, "STORAGE_FULL")["message"]
    with ThreadPoolExecutor(8) as pool:  # several at once, so that some need a new connection
        assert list(pool.map(lambda _: there(), range(8))) == [acknowledged] * 8

    os.truncate(disk / "ballast", 0)
    for kind, write in writes.items():
        name = f"n{next(numbers)}"
        assert write(name).is_success
        acknowledged[kind].add(name)
    assert there() == acknowledged


def test_a_full_disk_under_sqlite_is_a_clear_refusal_until_there_is_room(tmp_path):
    (data := tmp_path / "data").mkdir()
    with small_disk(data) as (holder, disk):
        program = tmp_path / "tenon"
        program.write_text(f'#!/bin/sh\nexec nsenter --target {holder} -U -m --preserve-credentials "{TENON}" "$@"\n')
        program.chmod(0o755)
        with Deployment(tmp_path, program=program, **ACCOUNT) as deployment:
            run_out_of_room(deployment, disk)
        checked = subprocess.run([program, "check", "--data", data], env=clean_environment(), capture_output=True)
        assert checked.returncode == 0, checked


def test_so_is_one_under_postgresql(start_stack, postgres):
    with tempfile.TemporaryDirectory() as folder:
        if postgres.user:
            shutil.chown(folder, postgres.user)
        with small_disk(folder, postgres.user) as (_, disk):
            url = postgres.create_database()
            name = url.rpartition("/")[2]
            postgres.admin(f"CREATE TABLESPACE small OWNER tenon LOCATION '{disk}'")
            try:
                postgres.admin(f"ALTER DATABASE {name} SET TABLESPACE small")
                stack = start_stack(database_url=url)
                run_out_of_room(stack, disk)
                assert problems(stack) == []
            finally:
                postgres.admin(f"DROP DATABASE {name} WITH (FORCE)")
                postgres.admin("DROP TABLESPACE small")
