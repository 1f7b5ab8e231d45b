"""A large event reaches the database by a way of its own, with fewer copies."""

from tests.support.records import define
from tests.support.stack import ok


def test_large_events_keep_their_values_one_after_another(stack, operator):
    define(stack, "page", {"body": "textarea"})
    texts = ["é" * 600_000, '"' * 300_000, "short"]
    ok(operator.post("/data/page", {"id": "p", "body": texts[0]}), 201)
    for text in texts[1:]:
        ok(operator.patch("/data/page/p", {"body": text}))
    entries, token = [], {}
    while token is not None:
        page = ok(operator.get("/data/page/p/history", **token))
        entries += page["entries"]
        token = {"pageToken": page["nextPageToken"]} if page.get("nextPageToken") else None
    assert [entry["changes"]["body"]["after"] for entry in reversed(entries)] == texts
