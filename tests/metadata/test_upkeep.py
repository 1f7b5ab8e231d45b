import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from tenon.metadata.v1.upkeep_pb2 import PurgeRequest
from tenon.metadata.v1.upkeep_pb2_grpc import UpkeepServiceStub
from tenon_metadata.ledger import head, tables
from tenon_model.errors import Reason, TenonError
from tenon_store.migrations import migrate
from tests.support.items import (
    P,
    a_flow,
    a_view,
    add_row,
    an_object,
    create_package,
    item,
    names,
    problems,
    revision,
    rows,
    save,
    stored,
)
from tests.support.stack import ok, refused


def tamper(stack, kind, name, **values):
    with stack.node.database("environment").write() as tx:
        for table in (tables.entries, tables.history):
            tx.execute(table.update().where(table.c.type == kind, table.c.name == name).values(values))
        tx.commit()
    stack.restart()


def test_the_migrations_give_the_tables_that_the_code_uses(database):
    migrate(database, "ledger", head.VERSIONS)
    with database.read() as tx:
        context = MigrationContext.configure(tx, opts={"version_table": "ledger_version"})
        assert compare_metadata(context, tables.schema) == []


@pytest.mark.parametrize("damage", ["{not json", "[]", '{"name": "gadget", "fields": {"name": {"type": "nope"}}}'])
def test_an_item_that_cannot_be_indexed_is_reported_and_can_be_mended_and_the_rest_is_served(
    stack, operator, caplog, damage
):
    save(operator, "object", an_object("gadget"))
    save(operator, "object", an_object("widget"))
    add_row(operator, "gadget", name="Sprocket")
    tamper(stack, "object", "gadget", body=damage, checksum="sha256:0")

    assert "1 stored items could not be indexed" in caplog.text
    assert (names(operator, "object"), rows(operator, "widget")) == (["widget"], [])
    assert "cannot be indexed" in refused(operator.get("/meta/object/gadget"), 404, "RESOURCE_NOT_FOUND")["message"]
    diagnostics = ok(operator.get("/meta/diagnostics"))
    assert (diagnostics["rejected"], [entry["name"] for entry in diagnostics["entries"]]) == (1, ["gadget"])
    assert any("'gadget'" in problem for problem in problems(stack))

    save(operator, "object", an_object("gadget"))
    assert [row["name"] for row in rows(operator, "gadget")] == ["Sprocket"]
    assert problems(stack) == []


@pytest.mark.parametrize(
    "damage",
    ["{not json", "[]", "{}", '{"name": "sync"}', '{"name": "sync", "status": 1, "nodes": 1, "edges": [1, null]}'],
)
def test_a_damaged_flow_breaks_no_route_and_can_be_mended(stack, operator, damage):
    create_package(operator, P)
    save(operator, "flow", a_flow("sync"), P)
    tamper(stack, "flow", "sync", body=damage, checksum="sha256:0")
    reads = ["/automation", "/automation/sync", "/automation/_status", "/meta/flow", f"/packages/{P}/export"]
    reads += [f"/meta/flow/sync{route}" for route in ("", "/layers", "/history", "/diff?from=0", "?revision=2")]
    answers = [operator.get(path) for path in reads]
    answers += [
        operator.post("/automation/sync/clone", {"name": "copy", "label": "Copy"}),
        operator.post("/automation/sync/toggle", {"enabled": False}, withDocuments=True),
        operator.post(f"/packages/{P}/duplicate", {"targetPackageId": "com.example.copy"}),
        operator.post("/meta/flow/sync/rollback", {"toVersion": 1}),
    ]
    assert [answer.url.path for answer in answers if answer.status_code >= 500 or answer.json() is None] == []
    ok(operator.put("/automation/sync", a_flow("sync")))
    assert problems(stack) == []


def test_an_object_that_cannot_be_indexed_can_be_deleted(stack, operator):
    save(operator, "object", an_object("gadget"))
    tamper(stack, "object", "gadget", body="{not json")
    ok(operator.delete("/meta/object/gadget"))
    assert problems(stack) == []


def test_an_item_that_fails_todays_schema_is_served_with_a_flag(stack, operator):
    save(operator, "page", {"name": "home"})
    tamper(stack, "page", "home", body='{"name":"home","protection":{"lock":"tight"}}')
    diagnostics = item(operator, "page", "home")["_diagnostics"]
    assert (diagnostics["valid"], diagnostics["errors"][0]["path"]) == (False, "protection.lock")


def test_migrate_stored_previews_then_rewrites_what_it_can(stack, operator):
    for name in ("fine", "outdated", "broken"):
        save(operator, "page", {"name": name})
    tamper(stack, "page", "outdated", body='{"label":"Old","_provenance":"org"}')
    tamper(stack, "page", "broken", body="{not json")
    before, at = stored(stack), revision(operator)

    preview = ok(operator.post("/meta/_migrate-stored", {"types": ["pages"]}))
    assert [preview[key] for key in ("apply", "scanned", "canonical", "pending", "rewritten", "failed")] == [
        False,
        3,
        1,
        1,
        0,
        1,
    ]
    assert stored(stack) == before
    applied = ok(operator.post("/meta/_migrate-stored", {"apply": True}))
    assert {row["name"]: row["outcome"] for row in applied["rows"]} == {"outdated": "rewritten", "broken": "failed"}
    assert (revision(operator), "_provenance" in item(operator, "page", "outdated")) == (at + 1, False)


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        (
            "UPDATE ledger_entries SET overlay = body, overlay_checksum = 'x' WHERE type = 'view'",
            "registry and the ledger disagree",
        ),
        ("UPDATE ledger_entries SET created_by = 'x' WHERE type = 'view'", "not as its history left it"),
        ("DELETE FROM ledger_history WHERE type = 'view'", "has no history"),
        ("DELETE FROM ledger_commits WHERE revision = 1", "there are 1 commits"),
        ("DROP TABLE gadget_1", "does not exist"),
        ("CREATE TABLE stray_99 (id TEXT)", "not in the catalog"),
    ],
)
def test_the_integrity_check_finds_each_kind_of_disagreement(stack, operator, statement, finding):
    save(operator, "object", an_object("gadget"))
    save(operator, "view", a_view("gadget.all"))
    assert problems(stack) == []
    with stack.node.database("environment").write() as tx:
        tx.execute(sa.text(statement))
        tx.commit()
    assert any(finding in problem for problem in problems(stack))


def test_a_purge_destroys_everything_only_if_it_says_so(operator):
    save(operator, "object", an_object("old"))
    ok(operator.post("/data/old", {"name": "Kept"}), 201)
    ok(operator.delete("/meta/object/old"))
    nulls = ({"ids": None}, {"object": None}, {"object": "old", "field": None})
    conditions = ({"all": True, "ifRevision": None}, {"all": True, "dryRun": None})
    unclear = (None, {}, {"all": False}, {"force": True}, {"objcet": "other"}, {"all": True, "object": "other"})
    for body in (*nulls, *conditions, *unclear):
        refused(operator.post("/meta/_purge", body), 400, "INVALID_REQUEST")
    with pytest.raises(TenonError) as refusal:
        operator.stub(UpkeepServiceStub).Purge(PurgeRequest())
    assert refusal.value.reason is Reason.INVALID_REQUEST
    assert ok(operator.post("/meta/_purge", {"object": ""}))["purged"] == []
    assert [each["rows"] for each in ok(operator.get("/meta/_retired"))["retired"]] == [1]
    assert [each["object"] for each in ok(operator.post("/meta/_purge", {"all": True}))["purged"]] == ["old"]


def test_an_empty_or_misplaced_parameter_does_not_widen_a_deletion(operator):
    save(operator, "object", an_object("gadget"))
    record = f"/data/gadget/{ok(operator.post('/data/gadget', {'name': 'Kept'}), 201)['id']}"
    for answer in (
        operator.delete("/meta/object/gadget", package=""),
        operator.delete("/meta/object/gadget", state=""),
        operator.delete("/meta/object/gadget", headers={"If-Match": ""}),
        operator.request("DELETE", "/meta/object/gadget", {"dryRun": True}),
        operator.delete(record, headers={"If-Match": ""}),
    ):
        refused(answer, 400, "INVALID_REQUEST")
    ok(operator.request("DELETE", record, {}))
