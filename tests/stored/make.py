"""Stores a small environment as this version of Tenon writes it: `python -m tests.stored.make NUMBER`.

The folder NUMBER gets its SQLite databases as SQL text, a backup, and the credentials that were made in it.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tenon_model.objects.field_types import FIELD_TYPES
from tests.stored import features
from tests.support.artifacts import stock
from tests.support.backups import Place
from tests.support.items import a_view, add_row, an_object, create_package, item, save
from tests.support.people import grant, join, new_key, new_organization, new_user
from tests.support.records import delete, patch, summary
from tests.support.stack import Stack, example, ok

WORKSHOP = "com.example.workshop"
VALUES = {
    **dict.fromkeys(("text", "textarea", "markdown", "html", "richtext", "code"), 'Zoë\'s "100%"\t\\N ? 🎉\n'),
    "signature": "data:x",
    "qrcode": "",
    "color": "#fff",
    "email": "a@b.co",
    "url": "https://a.b/?c",
    "phone": "+1 (555) 010",
    "number": 363228830310334464,
    "currency": 0.1,
    "percent": 1e-7,
    "rating": 4,
    "slider": -2.5,
    "progress": 0,
    "boolean": True,
    "toggle": False,
    "date": "2020-04-08",
    "datetime": "2020-04-08T23:59:59.123Z",
    "time": "09:30:15.5",
    "select": "a",
    "radio": "b",
    "multiselect": ["b", "a"],
    "checkboxes": [],
    "tags": ["x y", "é"],
    **dict.fromkeys(("lookup", "master_detail", "tree"), "shelf-1"),
    **dict.fromkeys(("image", "file", "avatar", "video", "audio"), "file_1"),
    "json": {"z": [1, None], "a": 2**62},
    "composite": {"a": 1},
    "record": {"k": {}},
    "repeater": [{"a": 1}],
    "vector": [0.1, 2],
    "location": {"lat": 1.5, "lng": 2, "name": "x"},
    "address": {"city": "Oslo"},
    "password": "hunter2",
    "secret": "hush",
}


def populate(stack):
    """Fills an empty environment under `isolated`, through the API alone. Returns an API key of the clerk's."""
    operator = stack.operator
    south = new_organization(operator, "south")
    stock(operator, example("library"), example("library-fines"))
    create_package(operator, WORKSHOP)
    part = an_object("part", code={"type": "text", "unique": True}, size="text", note="text")
    save(operator, "object", part, WORKSHOP)
    add_row(operator, "part", name="Washer", code="A", size="12", note="southern")

    north = new_organization(operator, "north")
    ok(operator.post("/marketplace/install-local", {"packageId": "com.example.library-fines"}))
    ok(delete(operator, "library_book", _find(operator, "library_book", "title", "Pride and Prejudice")))
    ok(patch(operator, "library_book", _find(operator, "library_book", "title", "Emma"), copies=9))
    view = item(operator, "view", "library_book.default")
    save(operator, "view", view | {"label": "Our books"})

    add_row(operator, "part", name="Bolt", code="A", size="007", note="northern")
    changed = an_object("part", sku={"type": "text", "unique": True, "renamedFrom": "code"}, size="number")
    save(operator, "object", changed, WORKSHOP, force=True)
    save(operator, "object", an_object("scrap"), WORKSHOP)
    add_row(operator, "scrap", name="Offcut")
    ok(operator.delete("/meta/object/scrap", force=True))

    _add_every_type(operator)
    source = {"name": "warehouse", "driver": "postgres", "config": {"host": "db", "password": "s3cr3t"}}
    save(operator, "datasource", source, WORKSHOP)
    save(operator, "view", a_view("part.all", "name", label="Parts to be"), WORKSHOP, mode="draft")

    clerk = join(stack, new_user(stack, "clerk"), north)
    ok(grant(operator, clerk, "library_desk", north), 201)
    cashier = join(stack, new_user(stack, "cashier"), south)
    position = {"user_id": cashier.id, "position_id": "fines_cashier", "organization_id": south}
    ok(operator.post("/data/sys_user_position", position), 201)
    ok(operator.put(f"/quotas/{south}", {"quotaBytes": 5_000_000}))
    return new_key(stack, clerk, name="desk").token


def _find(client, object_name, field, value):
    [record] = ok(client.post(f"/data/{object_name}/query", {"where": {field: value}}))["records"]
    return record


def _add_every_type(operator):
    fields = {name: {"type": name} for name in FIELD_TYPES}
    for name in ("select", "radio", "multiselect", "checkboxes"):
        fields[name]["options"] = [{"label": "A", "value": "a"}, {"label": "B", "value": "b"}]
    for name in ("lookup", "master_detail", "tree"):
        fields[name]["reference"] = "shelf"
    fields["summary"] = summary("shelf", "count", relationshipField="name")
    fields["formula"]["expression"] = "record.rating * 3"
    save(operator, "object", an_object("shelf") | {"enable": {"trackHistory": True}}, WORKSHOP)
    save(operator, "object", an_object("sample", **fields), WORKSHOP)
    shelf = add_row(operator, "shelf", id="shelf-1", name="Low")
    ok(patch(operator, "shelf", shelf, name="High"))
    add_row(operator, "sample", name="Full", user=shelf["created_by"], **VALUES)
    add_row(operator, "sample", name="Blank")


def make(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        place = Place(Path(scratch))
        with closing(Stack(place.folder, posture="isolated", OS_OUTBOUND="off", **place.settings)) as stack:
            (folder / "api-key.txt").write_text(populate(stack) + "\n")
            (folder / "credentials.json").write_text(json.dumps(features.store(stack), indent=2) + "\n")
            place.run("backup", folder / "backup.tenon")
        for path in place.folder.glob("*.db"):
            with closing(sqlite3.connect(path)) as database:
                (folder / f"{path.stem}.sql").write_text("\n".join([*database.iterdump(), ""]), encoding="utf-8")


if __name__ == "__main__":
    make(Path(__file__).with_name(str(int(sys.argv[1]))))
