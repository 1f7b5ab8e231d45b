"""Files in S3."""

import random
import re

import httpx
import pytest

from tenon.records.v1 import files_pb2 as pb
from tenon.records.v1.files_pb2_grpc import FileServiceStub
from tenon_model.errors import Reason, TenonError
from tests.support.backups import SECRET_KEY, Place
from tests.support.files import download, s3_server, stored_rows, upload
from tests.support.records import define
from tests.support.stack import ok, refused

DATA = random.Random(1).randbytes(11 * 2**20)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as variables:
        yield variables


@pytest.fixture
def bucket(server, monkeypatch, tmp_path):
    """A prefix of the test's own. Calling it lists the keys of its objects or, with `uploads`, of unfinished ones."""
    for name, value in server.items():
        monkeypatch.setenv(name, value)

    def keys(what="list-type=2"):
        listed = httpx.get(f"{server['AWS_ENDPOINT_URL']}/tenon?{what}", trust_env=False).raise_for_status().text
        return re.findall(f"<Key>{tmp_path.name}/(.*?)</Key>", listed)

    keys.url = f"s3://tenon/{tmp_path.name}"
    return keys


def test_new_files_go_to_the_bucket_and_earlier_ones_stay(start_stack, bucket):
    earlier = upload((stack := start_stack()).operator)
    stack.restart(OS_STORAGE_URL=bucket.url)
    operator = stack.operator
    file_id, empty = upload(operator, DATA), upload(operator, b"")
    assert [download(operator, each).content for each in (earlier, file_id, empty)] == [b"hello", DATA, b""]
    assert download(operator, file_id, Range="bytes=5-3000000").content == DATA[5:3000001]
    pieces = [pb.UploadFileRequest(filename="cut", size=len(DATA)), *[pb.UploadFileRequest(chunk=DATA[: 2**20])] * 7]
    with pytest.raises(TenonError) as raised:
        operator.stub(FileServiceStub).UploadFile(iter(pieces))
    assert raised.value.reason is Reason.INVALID_REQUEST
    assert (len(bucket()), bucket("uploads")) == (2, [])
    assert stored_rows(stack) == {"files": 3, "file_blobs": 3, "file_chunks": 1}
    stack.restart(OS_STORAGE_URL="")
    refused(download(operator, file_id), 503, "SERVICE_UNAVAILABLE")


def test_the_bucket_keeps_what_a_recent_backup_names(start_stack, bucket, collect, tmp_path):
    stack = start_stack(OS_STORAGE_URL=bucket.url, OS_SECRET_KEY=SECRET_KEY)
    define(stack, "doc", {"scan": "file"})
    file_id, place = upload(stack.operator), Place(stack.folder)
    path = f"/data/doc/{ok(stack.operator.post('/data/doc', {'scan': file_id}), 201)['id']}"
    place.run("backup", tmp_path / "backup")
    ok(stack.operator.delete(path))
    collect()
    collect(hours=34 * 24)
    assert (stored_rows(stack), ok(stack.operator.get("/usage"))["fileBytes"]) == ({"file_blobs": 1}, 0)
    place.run("restore", tmp_path / "backup", "--replace")
    collect(hours=36 * 24)
    operator = stack.sign_in()
    assert download(operator, file_id).content == b"hello"
    ok(operator.delete(path))
    collect()
    collect(hours=36 * 24)
    assert (stored_rows(stack), bucket()) == ({}, [])
