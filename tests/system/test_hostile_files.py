"""Files that are made to take memory or time, and uploads that are killed, in real processes."""

import io
import resource
import socket
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest
import sqlalchemy as sa

from tenon_model import limits
from tenon_rpc.contracts import SERVICES
from tenon_store.files.tables import chunks
from tests.support.files import download, upload
from tests.support.jobs import start_import
from tests.support.processes import PATIENCE_SECONDS, Deployment, eventually
from tests.support.stack import ok, refused
from tests.system.test_jobs import SETTINGS, execute, with_gadgets

SHEET, TEXTS, LINKS = "xl/worksheets/sheet1.xml", "xl/texts.xml", "xl/_rels/workbook.xml.rels"
LINK = b'<Relationship Id="texts" Type="relationships/sharedStrings" Target="texts.xml"/>'
MEGABYTE = 1024 * 1024


def workbook(part=None, before=b"", pieces=(), sheets=1):
    """A sound one, in one of whose parts `pieces` stand before the first `before`."""
    book = openpyxl.Workbook()
    book.active.append(["name"])
    book.active.append(["a"])
    for _ in range(sheets - 1):
        book.create_sheet()
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        parts = {name: old.read(name).replace(b"/sheet2.xml", b"/sheet1.xml") for name in old.namelist()}
        parts[TEXTS] = b"<sst></sst>"
        parts[LINKS] = parts[LINKS].replace(b"</Relationships>", LINK + b"</Relationships>")
        for name, content in parts.items():
            place = content.index(before) if name == part else 0
            with new.open(name, "w") as written:
                written.writelines([content[:place], *(pieces if name == part else ()), content[place:]])
    return file.getvalue()


def overstated(content, part):
    """The archive's list says that the part's compressed form is large, so that its ratio looks small."""
    size_at = content.rindex(part.encode()) - 26
    return content[:size_at] + (2**30).to_bytes(4, "little") + content[size_at + 4 :]


def hostile_workbooks():
    bomb = workbook(SHEET, b"</sheetData>", [b"<row>" + b"<c/>" * 250_000 + b"</row>"] * 40)
    yield "a zip bomb", bomb, 413
    yield "a zip bomb that misstates its size", overstated(bomb, SHEET), 413
    far = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    yield "a sparse sheet", workbook(SHEET, b"</sheetData>", [far]), 413
    texts = (b"<si><t>%b</t></si>" % (b"%d" % number**9).ljust(1_000, b"x") for number in range(70_000))
    yield "a huge table of texts", workbook(TEXTS, b"</sst>", texts), 413
    names = (b"<row>%b</row>" % b"".join(b"<n%d.%d/>" % (row, n) for n in range(1_000)) for row in range(1_500))
    yield "names that a parser would remember", workbook(SHEET, b"</sheetData>", names), 400
    yield "sheets that are one part", workbook(sheets=2), 400


def data_bytes(pid):
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().partition("VmData:")[2].split()[0])


def sending(server, token, path, size, sent=b""):
    head = f"POST /api/v1{path} HTTP/1.1\r\nHost: tenon\r\nContent-Length: {size}\r\nAuthorization: Bearer {token}"
    connection = socket.create_connection(("127.0.0.1", server.http_port), PATIENCE_SECONDS)
    connection.sendall(f"{head}\r\n\r\n".encode() + sent)
    return connection


@pytest.mark.skipif(sys.platform != "linux", reason="It caps the memory of another process.")
def test_files_that_would_take_much_memory_are_refused_by_a_process_that_has_little(tmp_path):
    with Deployment(tmp_path, **SETTINGS) as server:
        operator, pid = with_gadgets(server), server.processes["all"].process.pid
        start_import(operator, "gadget", workbook())
        resource.prlimit(pid, resource.RLIMIT_DATA, (data_bytes(pid) + 160 * MEGABYTE,) * 2)
        for what, content, status in hostile_workbooks():
            answer = operator.post("/data/gadget/import/upload", content=content, sheet="1")
            assert answer.status_code == status, (what, answer.text)
        for path, size in (
            ("/data/gadget/import/upload", 2**30),
            ("/storage/files?filename=a", limits.FILE_BYTES + 1),
        ):
            with sending(server, operator.token, path, size) as connection:
                assert connection.recv(12) == b"HTTP/1.1 413"
        start_import(operator, "gadget", workbook())


@pytest.mark.parametrize("apart", [False, True], ids=["together", "apart on postgres"])
def test_an_upload_whose_server_is_killed_gives_no_file_and_can_be_sent_again(tmp_path, request, apart):
    url = request.getfixturevalue("postgres").create_database() if apart else None
    with Deployment(
        tmp_path, database_urls=dict.fromkeys(SERVICES, url) if apart else None, forked=True, **SETTINGS
    ) as server:
        operator, content = server.sign_in(), bytes(range(256)) * 16_000
        earlier = upload(operator, b"earlier")
        begun = ok(operator.post("/storage/upload/presigned", {"filename": "a.bin", "size": len(content)}))
        path, done = begun["uploadUrl"].partition("/api/v1")[2], {"fileId": begun["fileId"]}
        head = f"PUT /api/v1{path} HTTP/1.1\r\nHost: tenon\r\nContent-Length: {len(content)}\r\n\r\n"
        process = server.processes["records" if apart else "all"]
        with socket.create_connection(("127.0.0.1", server.http_port), PATIENCE_SECONDS) as connection:
            connection.sendall(head.encode() + content[: 2 * MEGABYTE])
            stored = sa.select(chunks.c.position).where(chunks.c.position > 0)
            eventually(lambda: execute(url or server.data / "environment.db", stored))
            process.kill()
        process.start()
        server.wait_until_ready()
        assert download(operator, earlier).content == b"earlier"
        refused(operator.post("/storage/upload/complete", done), 400, "INVALID_REQUEST")
        assert download(operator, begun["fileId"]).status_code == 404
        assert server.http.put(path, content=content).is_success
        ok(operator.post("/storage/upload/complete", done))
        link = ok(operator.get(f"/storage/files/{begun['fileId']}/url"))["url"]
        assert server.http.get(link).content == content
