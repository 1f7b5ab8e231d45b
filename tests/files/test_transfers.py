"""Uploads and downloads."""

import random

import pytest

from tenon.records.v1 import files_pb2 as pb
from tenon.records.v1.files_pb2_grpc import FileServiceStub
from tenon_client import Client
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_store.files import organizations
from tenon_store.files.contents import FileContents
from tests.support.backups import SECRET_KEY, Place
from tests.support.files import download, stored_rows, upload
from tests.support.people import ORGANIZATION, join, new_user
from tests.support.records import define
from tests.support.stack import ok, refused

DATA = random.Random(1).randbytes(1_300_000)


def begin(client, size, **keys):
    return client.post("/storage/upload/presigned", {"filename": "a.bin", "mimeType": "", "size": size, **keys})


def test_three_steps_store_a_file_that_then_never_changes(stack, operator):
    begun, stranger = ok(begin(operator, len(DATA), scope="public")), stack.client()
    file_id, link = begun["fileId"], begun["uploadUrl"]
    refused(operator.post("/storage/upload/complete", {"fileId": file_id}), 400, "INVALID_REQUEST")
    refused(stranger.put(link, content=DATA[:-1]), 400, "INVALID_REQUEST")
    refused(stranger.put(link, content=DATA + b"!"), 413, "PAYLOAD_TOO_LARGE")
    refused(stranger.put(link[:-2], content=DATA), 403, "PERMISSION_DENIED")
    assert stored_rows(stack) == {"files": 1}
    for content in (DATA[::-1], DATA):
        ok(stranger.put(link, content=content, headers=begun["headers"]))
    refused(download(operator, file_id), 404, "RESOURCE_NOT_FOUND")
    refused(new_user(stack, "ann").post("/storage/upload/complete", {"fileId": file_id}), 404, "RESOURCE_NOT_FOUND")
    done = ok(operator.post("/storage/upload/complete", {"fileId": file_id}))
    assert (done["name"], done["size"], done["mimeType"]) == ("a.bin", len(DATA), "application/octet-stream")
    refused(stranger.put(link, content=DATA[::-1]), 409, "RESOURCE_CONFLICT")
    assert download(operator, file_id).content == DATA
    refused(download(stranger, file_id), 401, "UNAUTHENTICATED")
    refused(stranger.get(link.replace("upload/content", "download")), 403, "PERMISSION_DENIED")
    assert ok(operator.post("/usage/recount", {})) == {"corrected": 0}


def test_ranges_are_served_across_chunks(operator):
    file_id, size = upload(operator, DATA), len(DATA)
    for asked, start, end in (
        ("0-0", 0, 1),
        ("524000-1100000", 524000, 1100001),
        ("-7", size - 7, size),
        ("9-", 9, size),
    ):
        answer = download(operator, file_id, Range=f"bytes={asked}")
        assert (answer.status_code, answer.headers["Content-Range"]) == (206, f"bytes {start}-{end - 1}/{size}")
        assert answer.content == DATA[start:end]
    refused(past := download(operator, file_id, Range=f"bytes={size}-"), 416, "RANGE_NOT_SATISFIABLE")
    assert past.headers["Content-Range"] == f"bytes */{size}"
    assert download(operator, file_id, Range="bytes=0-1,5-6").content == DATA
    assert download(operator, file_id, **{"If-None-Match": f'"{file_id}"'}).status_code == 304
    assert download(operator, upload(operator, b"")).content == b""


def test_parts_arrive_in_any_order_and_are_read_as_one_file(operator):
    data = DATA * 5
    begun = ok(operator.post("/storage/upload/chunked", {"filename": "a.bin", "totalSize": len(data)}))
    path, cut = f"/storage/upload/chunked/{begun['uploadId']}", begun["chunkSize"]
    replaced, last = (ok(operator.put(f"{path}/chunk/1", content=data[cut:]))["eTag"] for _ in range(2))
    assert ok(operator.get(f"{path}/progress"))["uploadedChunks"] == 0
    refused(operator.put(f"{path}/chunk/2", content=b"x"), 400, "INVALID_REQUEST")
    ok(operator.put(f"{path}/chunk/0", content=data[:cut]))
    refused(operator.post(f"{path}/complete", {"parts": [{"chunkIndex": 1, "eTag": replaced}]}), 400, "INVALID_REQUEST")
    ok(operator.post(f"{path}/complete", {"parts": [{"chunkIndex": 1, "eTag": last}]}))
    assert download(operator, begun["fileId"], Range=f"bytes={cut - 2}-{cut + 1}").content == data[cut - 2 : cut + 2]


def test_no_file_is_served_as_a_page_and_names_stay_text(start_stack):
    operator = start_stack().operator
    for stated, served, kind in (
        ("image/png", "image/png", "inline"),
        ("image/svg+xml", "image/svg+xml", "attachment"),
        ("text/html; charset=utf-8", "application/octet-stream", "attachment"),
        ("text/javascript", "application/octet-stream", "attachment"),
        ("video/x+xml", "application/octet-stream", "attachment"),
    ):
        headers = download(operator, upload(operator, name='../é"; a=\r\nb\u202e.x', kind=stated)).headers
        assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == (served, "nosniff")
        names = "filename=\"___ a_b.x\"; filename*=UTF-8''%C3%A9%22%3B%20a%3Db.x"
        assert headers["Content-Disposition"] == f"{kind}; {names}"
        assert headers["Content-Security-Policy"].startswith("sandbox;")
    refused(begin(operator, 1, mimeType="image/png\r\nX: y"), 400, "INVALID_REQUEST")
    refused(begin(operator, 1, filename=".."), 400, "INVALID_REQUEST")


def test_a_stream_that_is_cut_or_too_large_leaves_nothing(stack, operator):
    for first, reason in (
        (pb.UploadFileRequest(filename="a", size=len(DATA), chunk=DATA), Reason.INVALID_REQUEST),
        (pb.UploadFileRequest(filename="a", size=limits.FILE_BYTES + 1), Reason.PAYLOAD_TOO_LARGE),
    ):
        with pytest.raises(TenonError) as raised:
            operator.stub(FileServiceStub).UploadFile(iter([first]))
        assert raised.value.reason is reason
    assert (stored_rows(stack), ok(operator.get("/usage"))["usedBytes"]) == ({}, 0)


def test_files_count_for_the_quota_until_no_record_holds_them(walled):
    north = walled.north
    define(walled, "doc", {"scan": "file"})
    ok(walled.operator.put(f"/quotas/{north.organization}", {"quotaBytes": 2_000_000}))
    waiting = ok(begin(north, len(DATA)))
    record = ok(north.post("/data/doc", {"scan": upload(north, DATA)}), 201)
    assert ok(north.get("/usage"))["fileBytes"] == len(DATA) + 2 * 1024
    refused(begin(north, len(DATA)), 403, "QUOTA_EXCEEDED")
    refused(north.put(waiting["uploadUrl"], content=DATA), 403, "QUOTA_EXCEEDED")
    ok(north.delete(f"/data/doc/{record['id']}"))
    ok(north.delete(f"/storage/files/{upload(north, DATA)}"))
    assert ok(walled.operator.post("/usage/recount", {})) == {"corrected": 0}


def test_links_end_with_time_and_with_their_users_membership(walled, monkeypatch):
    ann, stranger = join(walled, new_user(walled, "ann"), walled.north.organization), walled.client()
    file_id, sending = upload(ann), ok(begin(ann, 1))["uploadUrl"]
    link = ok(ann.get(f"/storage/files/{file_id}/url"))["url"]
    assert stranger.get(link).content == b"hello"
    monkeypatch.setattr(limits, "DOWNLOAD_LINK_SECONDS", 0)
    refused(stranger.get(ok(ann.get(f"/storage/files/{file_id}/url"))["url"]), 403, "PERMISSION_DENIED")
    ok(walled.north.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": ann.email}))
    refused(stranger.get(link), 403, "PERMISSION_DENIED")
    refused(stranger.put(sending, content=b"x"), 403, "PERMISSION_DENIED")
    refused(download(ann, file_id), 404, "RESOURCE_NOT_FOUND")


def test_an_upload_whose_member_is_removed_meanwhile_leaves_nothing(walled):
    ann = join(walled, new_user(walled, "ann"), walled.north.organization)

    def messages():
        yield pb.UploadFileRequest(filename="a.bin", size=len(DATA), chunk=DATA[:600_000])
        ok(walled.north.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": ann.email}))
        yield pb.UploadFileRequest(chunk=DATA[600_000:], last=True)

    in_process = FileServiceStub(walled.node.public)  # which takes a message only when it is wanted
    with pytest.raises(TenonError) as raised:
        in_process.UploadFile(messages(), metadata=[("authorization", f"Bearer {ann.token}")])
    assert (raised.value.reason, stored_rows(walled)) == (Reason.PERMISSION_DENIED, {})


def test_the_python_client_uploads_attaches_and_downloads(start_stack, tmp_path):
    define(stack := start_stack(), "doc", {"name": "text"}, enable={"files": True})
    (source := tmp_path / "photo.png").write_bytes(DATA)
    with Client(stack.grpc_address, stack.operator.token) as tenon:
        record_id = tenon.records.create("doc", {})["id"]
        attachment = tenon.files.attach("doc", record_id, source)
        assert list(tenon.files.attachments("doc", record_id)) == [attachment]
        file = tenon.files.get(attachment["file_id"])
        assert (file.name, file.mime_type, file.size) == ("photo.png", "image/png", len(DATA))
        tenon.files.download(file.id, copy := tmp_path / "copy")
        assert (copy.read_bytes(), b"".join(tenon.files.chunks(file.id, 3, 9))) == (DATA, DATA[3:9])


def test_a_backup_holds_the_files(start_stack, database_url, tmp_path):
    stack = start_stack(database_url=database_url, OS_SECRET_KEY=SECRET_KEY)
    define(stack, "doc", {"scan": "file"})
    file_id, place = upload(stack.operator, DATA), Place(stack.folder, database_url)
    record = ok(stack.operator.post("/data/doc", {"scan": file_id}), 201)
    place.run("backup", tmp_path / "backup")
    ok(stack.operator.delete(f"/data/doc/{record['id']}"))
    place.run("restore", tmp_path / "backup", "--replace")
    assert download(stack.sign_in(), file_id).content == DATA
    place.run("check")


def test_one_organizations_files_are_exported_erased_and_imported(walled):
    north, south, contents = walled.north, walled.south, FileContents(walled.node.database_of("records"))
    define(walled, "doc", {"scan": "file"})
    ids = [upload(north, DATA), upload(south)]
    for owner, file_id in zip((north, south), ids, strict=True):
        ok(owner.post("/data/doc", {"scan": file_id}), 201)
    [(file, data)] = [(file, b"".join(data)) for file, data in organizations.exported(contents, north.organization)]
    while organizations.erase_some(contents, north.organization):
        pass
    assert stored_rows(walled) == {"files": 1, "file_blobs": 1, "file_chunks": 1, "file_links": 1}
    organizations.import_file(contents, file, [data])
    assert (download(north, ids[0]).content, download(south, ids[1]).content) == (DATA, b"hello")
    assert ok(walled.operator.post("/usage/recount", {})) == {"corrected": 0}
