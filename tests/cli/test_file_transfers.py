"""`tenon files`."""

from pathlib import Path

from tests.support.records import define
from tests.support.stack import ok


def test_a_file_is_attached_listed_and_downloaded_without_overwriting(start_stack, monkeypatch, tenon):
    stack = start_stack()
    monkeypatch.setenv("TENON_SERVER", stack.grpc_address)
    monkeypatch.setenv("TENON_TOKEN", stack.operator.token)
    define(stack, "doc", {"name": "text"}, enable={"files": True})
    ok(stack.operator.post("/data/doc", {"id": "first"}), 201)
    Path("scan.pdf").write_bytes(b"%PDF")
    assert tenon.json("files upload scan.pdf")["mimeType"] == "application/pdf"
    attachment = tenon.json("files attach doc first scan.pdf")
    assert tenon.json("files list doc first") == [attachment]
    tenon.error(f"files download {attachment['file_id']}", "RESOURCE_CONFLICT")
    tenon(f"files download {attachment['file_id']} copy.pdf")
    assert Path("copy.pdf").read_bytes() == b"%PDF"
