"""`buf breaking` holds the protos against those of the last release."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from google.api import http_pb2

ROOT = Path(__file__).parents[2]
RECORDS, INSTALLS = "protos/tenon/records/v1/records.proto", "protos/tenon/metadata/v1/installs.proto"


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "protos/tenon", tmp_path / "protos/tenon")
    (tmp_path / "protos/google/api").mkdir(parents=True)
    for name in ("annotations.proto", "http.proto"):
        shutil.copy(Path(http_pb2.__file__).with_name(name), tmp_path / "protos/google/api")
    shutil.copy(ROOT / "buf.yaml", tmp_path)
    return tmp_path


def breaks(checkout):
    command = [Path(sys.executable).with_name("buf"), "breaking", "--against", ROOT / "protos/released.binpb"]
    done = subprocess.run([*command, "--error-format=json"], cwd=checkout, capture_output=True, text=True)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == (100 if found else 0), done.stderr
    return found


@pytest.mark.parametrize(
    ("file", "old", "new", "rule"),
    [
        (RECORDS, "  bool success = 3;\n", "", "FIELD_NO_DELETE"),
        (RECORDS, "bool success = 3", "string success = 3", "FIELD_SAME_TYPE"),
        (RECORDS, "rpc DeleteRecord(", "rpc RemoveRecord(", "RPC_NO_DELETE"),
        (INSTALLS, "  repeated string staying = 6;\n", "", "FIELD_NO_DELETE_UNLESS_NUMBER_RESERVED"),
    ],
)
def test_a_break_fails_the_check(checkout, file, old, new, rule):
    (checkout / file).write_text((checkout / file).read_text().replace(old, new))
    assert rule in {each["type"] for each in breaks(checkout)}


def test_each_exception_covers_exactly_the_rpcs_and_fields_that_it_names(checkout):
    text = (ROOT / "buf.yaml").read_text()
    named = [
        (file, name.rpartition(".")[2])
        for file, names in re.findall(r"- (\S+\.proto) # (.*)", text)
        for name in names.split(", ")
    ]
    config = yaml.safe_load(text)
    config["breaking"].pop("ignore_only", None)
    (checkout / "buf.yaml").write_text(yaml.safe_dump(config))
    found = [
        (each["path"], re.search(r'(?:RPC|name|message) "(\w+)"', each["message"])[1]) for each in breaks(checkout)
    ]
    assert sorted(found) == sorted(named)
