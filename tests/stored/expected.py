"""What every stored environment holds. The values are written out here, and owe nothing to the code that made them."""

import json

from tenon_model.objects.layout import Layout
from tenon_store.passwords import verify_password
from tenon_store.tables import catalog, row_security
from tests.stored import features
from tests.support.artifacts import installed
from tests.support.items import add_row, item, revision, rows, save
from tests.support.people import ORGANIZATION, activate
from tests.support.records import column
from tests.support.stack import ok, refused

WORKSHOP = "com.example.workshop"
TEXT = 'Zoë\'s "100%"\t\\N ? 🎉\n'
SAMPLE = {
    **dict.fromkeys(("text", "textarea", "markdown", "html", "richtext", "code"), TEXT),
    "signature": "data:x",
    "qrcode": "",
    "color": "#fff",
    "email": "a@b.co",
    "url": "https://a.b/?c",
    "phone": "+1 (555) 010",
    "autonumber": "0001",
    "password": "••••••••",
    "secret": "••••••••",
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
    "user": "anyone",
    "lookup": "shelf-1",
    "master_detail": "shelf-1",
    "tree": "shelf-1",
    **dict.fromkeys(("image", "file", "avatar", "video", "audio"), "file_1"),
    "json": {"z": [1, None], "a": 4611686018427387904},
    "composite": {"a": 1},
    "record": {"k": {}},
    "repeater": [{"a": 1}],
    "vector": [0.1, 2],
    "location": {"lat": 1.5, "lng": 2, "name": "x"},
    "address": {"city": "Oslo"},
    "formula": 12,
    "summary": 0,
}


def assert_whole(stack, api_key, stored_format=2, has_features=False):
    """This changes the environment. `has_features` says that it also holds what `features.store` adds."""
    operator = stack.operator
    organizations = {each["slug"]: each["id"] for each in ok(operator.get(f"{ORGANIZATION}/list"))}
    commits, grants = (features.COMMITS, features.GRANTS) if has_features else (0, 0)
    assert organizations.keys() == {"north", "south"}
    assert revision(operator) == 10 + commits
    activate(operator, organizations["north"])
    assert len(ok(operator.get("/audit", action="grant_created"))["entries"]) == 2 + grants
    _people(stack, api_key, organizations)
    _definitions(operator, "1.0.0" if stored_format == 1 else "1.1.0")
    _history_and_quotas(operator, organizations, stored_format)
    _every_type(stack)
    _seeds(operator)
    _retired_values(operator, organizations)


def _people(stack, api_key, organizations):
    clerk, cashier = stack.sign_in("clerk@example.com"), stack.sign_in("cashier@example.com")
    activate(clerk, organizations["north"])
    activate(cashier, organizations["south"])
    for caller in (clerk, stack.client(api_key)):
        assert sorted(column(caller, "library_author")) == ["H. G. Wells", "Jane Austen", "Mary Shelley"]
        refused(caller.get("/data/fines_fine"), 403, "PERMISSION_DENIED")
    assert rows(cashier, "fines_fine") == []
    assert sorted(column(stack.operator, "fines_fine", "amount")) == [0.8, 1.8]


def _definitions(operator, version):
    assert installed(operator) == {"library": version, "library-fines": version}
    listed = ok(operator.get("/marketplace/packages"))
    assert "com.example.library-fines" in json.dumps(listed)
    assert "fines_waived" in item(operator, "object", "library_loan")["fields"]
    layers = ok(operator.get("/meta/view/library_book.default/layers"))
    assert (layers["code"]["label"], layers["effective"]["label"]) == ("Catalogue", "Our books")
    assert item(operator, "view", "part.all", state="draft")["label"] == "Parts to be"
    refused(operator.get("/meta/view/part.all"), 404, "RESOURCE_NOT_FOUND")
    for password, changes in (("s3cr3t", 0), ("another", 1)):
        source = {"name": "warehouse", "driver": "postgres", "config": {"host": "db", "password": password}}
        assert len(save(operator, "datasource", source, WORKSHOP, dryRun=True)["plan"]["changes"]) == changes


def _history_and_quotas(operator, organizations, stored_format):
    entries = ok(operator.get("/data/shelf/shelf-1/history"))["entries"]
    names = [(entry["action"], entry["changes"]["name"]["after"]) for entry in entries]
    usage = ok(operator.get("/usage", organizationId=organizations["south"]))
    assert usage["usedBytes"] > 0
    kept = ([("update", "High"), ("create", "Low")], 5_000_000) if stored_format >= 2 else ([], None)
    assert (names, usage["quotaBytes"]) == kept


def _every_type(stack):
    full, blank = rows(stack.operator, "sample")
    assert len(SAMPLE) == 49
    assert full["user"] in (SAMPLE["user"], full["created_by"])  # only the first version took an id that is nobody's
    assert json.dumps({name: full[name] for name in SAMPLE}) == json.dumps(SAMPLE | {"user": full["user"]})
    assert {name for name in SAMPLE if blank[name] is not None} == {"autonumber", "summary"}
    assert add_row(stack.operator, "sample")["autonumber"] == "0003"

    with stack.node.database("environment").read() as tx:
        row_security.admit_all(tx)
        layout = Layout.load(
            tx.execute(catalog.tables.select().where(catalog.tables.c.object == "sample")).one().layout
        )
        password, secret = (layout.columns[name].physical for name in ("password", "secret"))
        hashed, sealed = tx.exec_driver_sql(f"SELECT {password}, {secret} FROM {layout.physical} ORDER BY id").first()
    assert verify_password(hashed, "hunter2")
    assert stack.node.cipher().unseal(sealed) == "hush"


def _seeds(operator):
    """An upgrade undoes neither the edit nor the deletion, since it remembers what was seeded."""
    newer = ok(operator.get("/packages/com.example.library/export"))
    newer["manifest"]["version"] = "1.2.0"
    [books] = [seed for seed in newer["data"] if seed["object"] == "library_book"]
    books["records"].append({"title": "Persuasion", "author": "Jane Austen"})
    ok(operator.post("/marketplace/install-local", {"manifest": newer}))
    assert {book["title"]: book["copies"] for book in rows(operator, "library_book")} == {
        "Emma": 9,
        "Frankenstein": 2,
        "The Time Machine": 1,
        "The War of the Worlds": 1,
        "Persuasion": 1,
    }


def _retired_values(operator, organizations):
    def parts(*names):
        return [tuple(record[name] for name in names) for record in rows(operator, "part")]

    assert parts("name", "sku", "size") == [("Bolt", "A", 7)]
    refused(operator.post("/data/part", {"sku": "A"}), 409, "UNIQUE_VIOLATION")
    ok(operator.post("/meta/object/part/rollback", {"toVersion": 1}))
    assert parts("name", "code", "size", "note") == [("Bolt", "A", "007", "northern")]
    ok(operator.post("/meta/object/scrap/rollback", {"toVersion": 1}, package=WORKSHOP))
    assert column(operator, "scrap") == ["Offcut"]
    activate(operator, organizations["south"])
    assert parts("name", "code", "size", "note") == [("Washer", "A", "12", "southern")]
