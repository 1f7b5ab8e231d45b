"""What any earlier version of Tenon stored still opens whole."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from tenon_cli.databases import PARTS
from tenon_model import clock
from tenon_store.backup import archive, restoring
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.migrations import known_revisions, stored_revision, upgrade
from tenon_store.tables.keys import key_columns
from tests.faults.effort import LONG
from tests.stored import features
from tests.stored.expected import assert_whole
from tests.support.artifacts import stock
from tests.support.backups import SECRET_KEY, Place
from tests.support.image import ROOT
from tests.support.records import column
from tests.support.stack import Stack, example, ok

FOLDERS = sorted(Path(__file__).parent.glob("[0-9]*"), key=lambda folder: int(folder.name))
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def manifest_of(folder):
    with (folder / "backup.tenon").open("rb") as file:
        return archive.ArchiveReader(file, Cipher(SECRET_KEY)).manifest


@pytest.fixture
def time(folder, monkeypatch):
    """The clock runs on from an hour after the folder was made, so nothing in it has expired, whatever the date is."""
    real, made = clock.now, datetime.fromisoformat(manifest_of(folder).created_at)
    time = SimpleNamespace(offset=round(made.timestamp() * 1000) + 3_600_000 - real())
    monkeypatch.setattr(clock, "now", lambda: real() + time.offset)
    return time


def assert_opens_whole(place, folder, time=None):
    stored_format = int(folder.name)
    with closing(Stack(place.folder, posture="isolated", OS_OUTBOUND="off", **place.settings)) as stack:
        assert_whole(stack, (folder / "api-key.txt").read_text().strip(), stored_format, stored_format >= 2)
        if stored_format >= 2:
            features.assert_working(stack, json.loads((folder / "credentials.json").read_text()), time)
    assert place.run("check")["problems"] == []


def has_wall_keys(backup):
    return backup.manifest.schemas["storage"] >= "0005"


def as_it_was_stored(folder, place):
    """SQLite's files from their dumps, or a PostgreSQL database from the backup, which is left at its own revisions."""
    if place.url:
        with (folder / "backup.tenon").open("rb") as file, closing(Database(place.url)) as database:
            backup = archive.ArchiveReader(file, Cipher(SECRET_KEY))
            with (
                database.write() as tx,
                patch("tenon_store.migrations.upgrade", lambda *call: len(call) == 4 and upgrade(*call)),
                patch("tenon_store.tables.ddl.key_columns", key_columns if has_wall_keys(backup) else lambda _: ["id"]),
            ):
                restoring._fill(dict.fromkeys(PARTS.values(), tx), backup)
                assert {name: stored_revision(tx, name) for name in backup.manifest.schemas} == backup.manifest.schemas
                tx.commit()
    else:
        for dump in folder.glob("*.sql"):
            with closing(sqlite3.connect(place.folder / f"{dump.stem}.db")) as database:
                database.executescript(dump.read_text(encoding="utf-8"))
    return place


@each_folder
def test_a_stored_database_opens_whole_in_place(folder, time, tmp_path, database_url):
    assert_opens_whole(as_it_was_stored(folder, Place(tmp_path, database_url)), folder, time)


@pytest.mark.parametrize("folder", FOLDERS[:1])
def test_a_folder_that_its_own_version_had_restored_opens_whole(folder, time, tmp_path):
    place = as_it_was_stored(folder, Place(tmp_path))
    for file in tmp_path.glob("*.db"):
        with closing(sqlite3.connect(file)) as database:
            database.execute("PRAGMA user_version = 7")
    assert_opens_whole(place, folder, time)


@pytest.mark.parametrize("command", [["check"], ["admin", "reset-password", "operator@example.com"]], ids=" ".join)
def test_a_command_leaves_an_older_format_to_the_version_that_wrote_it(tmp_path, database_url, command):
    place = as_it_was_stored(FOLDERS[0], Place(tmp_path, database_url))
    assert "first upgrade them with `tenon serve`" in place.refusal(*command)
    for location, service in ((tmp_path / "identity.db", "identity"), (tmp_path / "environment.db", "storage")):
        with closing(Database(database_url or location)) as database, database.read() as tx:
            assert stored_revision(tx, service) == manifest_of(FOLDERS[0]).schemas[service]


def test_a_migration_that_is_killed_at_any_step_changes_nothing_and_can_be_run_again(tmp_path, database_url):
    place = as_it_was_stored(FOLDERS[0], Place(tmp_path, database_url))
    command = [sys.executable, "-m", "tests.stored.killed_migrations", tmp_path, *filter(None, [database_url])]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert ended.returncode == 0, ended.stderr
    kills = json.loads(ended.stdout)
    print(kills)
    assert min(kills["storage"], kills["identity"]) > (10 if LONG else 3), "the driver's statements were not counted"
    assert_opens_whole(place, FOLDERS[0])


@each_folder
def test_a_stored_backup_restores_whole(folder, time, tmp_path, database_url):
    place = Place(tmp_path, database_url)
    place.run("restore", folder / "backup.tenon")
    assert place.run("check")["problems"] == []
    assert_opens_whole(place, folder, time)


@pytest.mark.parametrize("folder", FOLDERS[:1])
def test_the_released_examples_upgrade_to_todays_with_their_records(folder, time, tmp_path):
    place, examples = as_it_was_stored(folder, Place(tmp_path)), [example("library"), example("library-fines")]
    with closing(Stack(tmp_path, posture="isolated", artifacts=examples, OS_OUTBOUND="off", **place.settings)) as stack:
        stock(stack.operator, *examples)  # refused, were their versions the released ones
        ok(stack.operator.get("/meta/flow/fines_large_fine"))
        clerk = stack.client((folder / "api-key.txt").read_text().strip())
        assert column(clerk, "library_book", "copies", where={"title": "Emma"}) == [9]


def test_the_latest_stored_environment_has_todays_format():
    """If this fails, store another: see make.py."""
    today = {schema.name: known_revisions(schema.versions)[-1] for part in PARTS.values() for schema in part.schemas}
    assert manifest_of(FOLDERS[-1]).schemas == today


def test_a_stored_value_that_a_write_would_refuse_is_a_warning(tmp_path):
    place = Place(tmp_path)
    place.run("restore", FOLDERS[0] / "backup.tenon")
    assert any("'sample.user'" in warning for warning in place.run("check")["warnings"])
