"""`tenon data export`."""

from pathlib import Path

from tests.support.records import create_many, define


def test_records_are_saved_without_overwriting(start_stack, monkeypatch, tenon):
    stack = start_stack()
    monkeypatch.setenv("TENON_SERVER", stack.grpc_address)
    monkeypatch.setenv("TENON_TOKEN", stack.operator.token)
    define(stack, "doc", {"name": "text"})
    create_many(stack.operator, "doc", [{"name": name} for name in "abc"])
    assert tenon.json("data export doc docs.csv --fields name --sort=-name")["records"] == 3
    tenon.error("data export doc docs.csv", "RESOURCE_CONFLICT")
    tenon.error("data export doc docs.pdf", "INVALID_REQUEST")
    assert Path("docs.csv").read_text("utf-8-sig").split() == ["name", "c", "b", "a"]
