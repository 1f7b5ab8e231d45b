import os
import tempfile

import pytest

from tenon_sandbox import code_cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    code_cache.write("guest", b"code")
    return tmp_path / f"tenon-sandbox-{os.geteuid()}"


def test_code_is_kept_for_its_owner_alone(folder):
    assert code_cache.read("guest") == b"code"
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_damaged_code_is_not_loaded(folder):
    (folder / "guest").write_bytes((folder / "guest").read_bytes()[:-1])
    assert code_cache.read("guest") is None


def test_a_folder_that_others_can_write_is_not_used(folder):
    folder.chmod(0o777)
    code_cache.write("other", b"code")
    assert code_cache.read("guest") is None
    assert [path.name for path in folder.iterdir()] == ["guest"]


def test_a_link_in_the_folders_place_is_not_followed(folder):
    folder.symlink_to(folder.rename(folder.with_name("elsewhere")))
    assert code_cache.read("guest") is None
