"""Databases that were put back with their own tools, rather than with `tenon restore`."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from tenon_cli.folder import DataFolder
from tests.support.items import add_row
from tests.support.postgres import find_binaries
from tests.support.records import column, define, save_object
from tests.support.stack import refused


@pytest.fixture
def stack(place, serve, file):
    """It has been restored once, from `file`."""
    stack = serve(place)
    define(stack, "note", {"name": "text"})
    place.run("backup", file)
    place.run("restore", file, "--replace")
    stack.operator = stack.sign_in()
    add_row(stack.operator, "note", name="since")
    return stack


def as_superuser(program, place, *arguments):
    url = place.url.replace("tenon@", "postgres@")
    return subprocess.run([find_binaries() / program, "--dbname", url, *arguments], capture_output=True).returncode


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_file_rebuilt_from_its_dump_is_taken_in_with_a_backup_and_its_restore(stack, place, file):
    stack.close()
    with closing(sqlite3.connect(path := place.folder / "environment.db")) as old:
        dump = "\n".join(old.iterdump())
    path.unlink()
    with closing(sqlite3.connect(DataFolder(place.folder).file(path.name))) as new:
        new.executescript(dump)
    stack.restart()
    answer = refused(stack.sign_in().get("/data/note"), 503, "SERVICE_UNAVAILABLE")
    assert "make a backup and restore that" in answer["message"]
    place.run("backup", file, "--replace")
    place.run("restore", file, "--replace")
    assert column(stack.sign_in(), "note") == ["since"]


@pytest.mark.parametrize("kind", ["postgres"])
def test_a_restore_repairs_a_database_that_has_had_its_own_dump_loaded_on_top(stack, place, file, tmp_path):
    assert as_superuser("pg_dump", place, "--format=custom", "--file", tmp_path / "dump") == 0
    as_superuser("pg_restore", place, tmp_path / "dump")  # without --clean, so tables with no key get each row twice
    place.run("restore", file, "--replace")
    assert column(stack.sign_in(), "note") == []


@pytest.mark.parametrize("kind", ["postgres"])
def test_a_database_that_was_set_back_under_running_services_asks_for_their_restart(stack, place, tmp_path):
    assert as_superuser("pg_dump", place, "--format=custom", "--file", tmp_path / "dump") == 0
    define(stack, "note", {"name": "text", "lost": "text"})
    assert column(stack.operator, "note", "lost") == [None]
    assert as_superuser("pg_restore", place, "--clean", tmp_path / "dump") == 0
    assert "restart every service" in save_object(stack, "other", {"name": "text"}).text
    stack.restart()
    define(stack, "other", {"name": "text"})
    assert column(stack.operator, "note") == ["since"]
