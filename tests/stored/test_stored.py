"""What any earlier version of Tenon stored still opens whole."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tenon_cli.backups import PARTS
from tenon_store.backup import archive
from tenon_store.cipher import Cipher
from tenon_store.migrations import known_revisions
from tests.stored.expected import assert_whole
from tests.support.backups import SECRET_KEY, Place
from tests.support.stack import Stack

FOLDERS = sorted(Path(__file__).parent.glob("[0-9]*"), key=lambda folder: int(folder.name))
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def assert_opens_whole(place, folder):
    assert place.run("check")["problems"] == []
    with closing(Stack(place.folder, posture="isolated", **place.settings)) as stack:
        assert_whole(stack, (folder / "api-key.txt").read_text().strip())
    assert place.run("check")["problems"] == []


@each_folder
def test_a_stored_data_folder_opens_whole(folder, tmp_path):
    for dump in folder.glob("*.sql"):
        with closing(sqlite3.connect(tmp_path / f"{dump.stem}.db")) as database:
            database.executescript(dump.read_text(encoding="utf-8"))
    assert_opens_whole(Place(tmp_path), folder)


@each_folder
def test_a_stored_backup_restores_whole(folder, tmp_path, database_url):
    place = Place(tmp_path, database_url)
    place.run("restore", folder / "backup.tenon")
    assert_opens_whole(place, folder)


def test_the_latest_stored_environment_has_todays_format():
    """If this fails, store another: see make.py."""
    today = {schema.name: known_revisions(schema.versions)[-1] for part in PARTS.values() for schema in part.schemas}
    with (FOLDERS[-1] / "backup.tenon").open("rb") as file:
        assert archive.ArchiveReader(file, Cipher(SECRET_KEY)).manifest.schemas == today


def test_a_stored_value_that_a_write_would_refuse_is_a_warning(tmp_path):
    place = Place(tmp_path)
    place.run("restore", FOLDERS[0] / "backup.tenon")
    assert any("'sample.user'" in warning for warning in place.run("check")["warnings"])
