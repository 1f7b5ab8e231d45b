import errno
import gc
import gzip
import json

import pytest
from sqlalchemy.engine import Connection

from tenon_model.errors import BootError
from tenon_store.backup import archive
from tenon_store.cipher import Cipher
from tests.support.backups import SECRET_KEY
from tests.support.items import add_row
from tests.support.records import column, define, save_object
from tests.support.stack import ok

INJECTION = "x_1 (id TEXT); DROP TABLE identity_users; --"


@pytest.fixture
def source(new_place, serve, file):
    """A stopped environment on SQLite, whose backup is in `file`."""
    stack = serve(source := new_place("sqlite"))
    define(stack, "note", {"name": {"type": "text", "unique": True}, "old": "text"})
    ok(save_object(stack, "note", {"name": {"type": "text", "unique": True}}))
    add_row(stack.operator, "note", name="kept")
    source.run("backup", file)
    stack.close()
    return source


def signed(heading, texts):
    """A backup as docs/backup.md describes it."""
    lines, previous = [heading], heading
    for text in texts:
        previous = Cipher(SECRET_KEY).signature(previous + text).encode()
        lines.append(previous + b" " + text)
    return gzip.compress(b"".join(lines))


def test_a_file_that_is_not_whole_is_refused_and_changes_nothing(source, place, file):
    place.run("restore", file)
    before, packed = place.contents(), file.read_bytes()
    lines = gzip.decompress(packed).splitlines(keepends=True)
    middle = len(packed) // 2
    files = {
        "no Tenon backup": [b"", b"".join(lines), gzip.compress(b"some text\n")],
        "needs a newer Tenon": [gzip.compress(b"tenon-backup 2 whatever follows")],
        "is damaged": [
            *(packed[:length] for length in (5, 40, middle, len(packed) - 1)),
            packed[:middle] + bytes([packed[middle] ^ 1]) + packed[middle + 1 :],
            packed + packed,
            gzip.compress(b"".join(lines[:-1])),
            gzip.compress(b"".join(lines[:5] + lines[6:])),
            gzip.compress(b"".join(lines).replace(b"kept", b"fake")),
        ],
    }
    for cause, contents in files.items():
        for content in contents:
            file.write_bytes(content)
            assert cause in place.refusal("restore", file, "--replace")
            assert cause in place.refusal("restore", file, "--verify")
    assert place.contents() == before


def test_a_restore_that_the_database_refuses_leaves_no_lock(source, new_place, file, request):
    heading, *lines = gzip.decompress(file.read_bytes()).splitlines(keepends=True)
    file.write_bytes(signed(heading, [line[65:].replace(b'"operator@example.com"', b"null") for line in lines]))
    place = new_place("sqlite")
    request.addfinalizer(gc.enable)
    gc.disable()  # or it might close what the error's traceback holds

    assert "database refused" in place.refusal("restore", file)

    assert place.contents() == {}


def test_even_a_signed_file_names_nothing_but_tenons_tables(source, place, file):
    heading, *lines = gzip.decompress(file.read_bytes()).splitlines(keepends=True)
    text = "".join(line[65:].decode() for line in lines)
    [note] = [line for line in map(json.loads, text.splitlines()) if "wall" in line]
    [old] = [name for name in note["columns"] if name.startswith("old_")]
    for before, after, cause in (
        (f'"name":"{note["name"]}"', f'"name":"{INJECTION}"', "damaged"),
        (f'"name":"{note["name"]}"', '"name":"identity_version"', "no record table"),
        (f'"{old}":"text"', f'"{INJECTION}":"text"', "damaged"),
        (f'"{old}":"text"', f'"{old}":"text); --"', "damaged"),
        (f'"{min(note["indexes"])}":', f'"{INJECTION}":', "damaged"),
        (f'"wall":"{note["wall"]}"', '"wall":"true"', "no record table"),
        (f'\\"physical\\":\\"{note["name"]}', f'\\"physical\\":\\"{INJECTION}', "damaged"),
        (f',"{old}",', f',"{INJECTION}",', "damaged"),
        ('"name":"ledger_drafts"', '"name":"pg_authid"', "no table pg_authid"),
        ('"password_hash":', '"other":', "its columns"),
        ('"operator@example.com"', "null", "database refused"),
        ('"ledger":"', '"ledger":"9', "newer Tenon"),
    ):
        assert before in text
        file.write_bytes(signed(heading, text.replace(before, after).encode().splitlines(keepends=True)))
        assert cause in place.refusal("restore", file)
    assert place.contents() == {}
    file.write_bytes(signed(heading, text.encode().splitlines(keepends=True)))
    place.run("restore", file)


def test_another_key_or_none_is_refused_before_anything_is_made(source, place, file):
    for key, cause in (("k" * 32, "another secret key"), (None, "needs the environment's secret key")):
        assert cause in place.refusal("restore", file, OS_SECRET_KEY=key)
        assert cause in source.refusal("backup", file.with_stem("other"), OS_SECRET_KEY=key)
    assert (place.folder.exists(), place.contents(), list(file.parent.iterdir())) == (False, {}, [file])

    place.folder.mkdir()
    (place.folder / "secret.key").write_bytes(b"\xef\xbb\xbf" + SECRET_KEY.encode() + b"\r\n")
    place.run("restore", file, OS_SECRET_KEY=None)


@pytest.mark.parametrize("commits", [0, 1, 2, 3])
def test_a_restore_cut_off_between_databases_stops_the_boot_until_it_is_repeated(
    source, serve, file, monkeypatch, commits
):
    commit, allowed = Connection.commit, iter(range(commits))

    def cut_off(tx):
        if (number := next(allowed, None)) is not None:
            commit(tx)
        if number in (None, 2):
            raise SystemExit(9)

    before = source.contents()
    with monkeypatch.context() as patched:
        patched.setattr(Connection, "commit", cut_off)
        with pytest.raises(json.JSONDecodeError):  # it never got to answer
            source.run("restore", file, "--replace", status=9)
    if commits:
        with pytest.raises(BootError, match="tenon restore --replace"):
            serve(source)
        assert "interrupted" in source.refusal("backup", file, "--replace")
    else:
        assert source.contents() == before
    source.run("restore", file, "--replace")
    assert column(serve(source).operator, "note") == ["kept"]


def test_a_backup_that_fails_leaves_the_earlier_file_and_nothing_else(source, place, file, monkeypatch):
    def full(writer, line):
        if isinstance(line, archive.Batch):
            raise OSError(errno.ENOSPC, "No space left on device")

    assert "There is no environment" in place.refusal("backup", file, "--replace")
    assert not place.folder.exists()
    place.run("restore", file)
    earlier = file.read_bytes()
    assert place.refusal("backup", file).startswith("RESOURCE_CONFLICT")
    monkeypatch.setattr(archive.ArchiveWriter, "write", full)
    monkeypatch.setattr("tenon_store.backup.rows._BATCH_BYTES", 1)  # so that it fails in the middle of a statement
    assert "No space" in place.refusal("backup", file, "--replace")
    assert [path.read_bytes() for path in file.parent.iterdir()] == [earlier]


def test_a_damaged_sqlite_file_is_named_as_the_cause(source, file):
    (source.folder / "catalog.db").write_bytes(b"rubbish" * 1000)
    assert "into a new folder" in source.refusal("restore", file, "--replace")
    assert "is damaged" in source.refusal("backup", file, "--replace")
