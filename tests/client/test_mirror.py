import re
from itertools import islice
from pathlib import Path

from tenon_client import errors

MANUAL = (Path(__file__).parents[2] / "docs" / "python-client.md").read_text()
TASK = {"sharingModel": "private", "fields": {"name": {"type": "text"}}}


def test_the_manuals_mirror_catches_up_with_creates_updates_and_deletes(tenon):
    copy, loop, follow = re.search(r"## Following records.*?```python\n(.*?)```", MANUAL, re.DOTALL)[1].partition(
        "for e"
    )
    tenon.items.save("object", "task", TASK)
    _, edited, deleted = (tenon.records.create("task", {"name": name})["id"] for name in ("kept", "old", "deleted"))
    program = {"tenon": tenon, "errors": errors}
    exec(copy, program)

    tenon.records.update("task", edited, {"name": "edited"})
    tenon.records.delete("task", deleted)
    tenon.records.create("task", {"name": "new"})
    exec(loop + follow, program | {"events": islice(program["events"], 3)})
    program["events"].close()

    assert sorted(record["name"] for record in program["mirror"].values()) == ["edited", "kept", "new"]


def test_a_rename_makes_no_event_and_earlier_events_take_the_new_name(tenon):
    tenon.items.save("object", "task", TASK)
    tenon.records.create("task", {"name": "a"})
    tenon.items.save("object", "task", TASK | {"fields": {"title": {"type": "text", "renamedFrom": "name"}}})
    [created] = tenon.events.since()
    assert created.changes["title"].after == "a"
