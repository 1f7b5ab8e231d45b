import pytest
import sqlalchemy as sa

from tenon_metadata.schema_changes import verify
from tenon_model.errors import Reason
from tenon_store.tables import guards
from tests.support.tables import define, refused, troubles

ORDER = define("order", {"x": "text"})
EXTENDED = define("order", {"x": "text"}, extensions={"b": {"fee": {"type": "number", "required": True}}})


@pytest.fixture
def tables(tables):
    tables.save(ORDER)
    tables.fill("order", "x", ["a", "b"])
    return tables


def test_an_upgrade_that_removes_an_object_with_rows_needs_force(tables):
    assert troubles(tables.apply, {"order": None}) == [("object_removed", "", 2)]
    assert troubles(tables.save, define("order", {"x": "text"}, datasource="crm")) == [("object_removed", "", 2)]
    assert tables.apply({"order": None}, force=True) == [("", "retire", 2)]


def test_a_deleted_object_finds_its_rows_in_its_own_package_alone(tables):
    tables.delete("order")
    tables.save(define("order", {"x": "text"}, owner="q"))
    assert tables.records("order") == []
    tables.delete("order")
    tables.save(define("order", {"y": {"type": "text", "renamedFrom": "x"}}))
    assert tables.values("order", "y") == ["a", "b"]


def test_an_object_that_returns_has_its_rules_checked_again(tables):
    tables.add("order", {"x": "a"})
    tables.delete("order")
    assert troubles(tables.save, define("order", {"x": {"type": "text", "unique": True}})) == [
        ("duplicate_values", "x", 2)
    ]


def test_an_object_keeps_its_table_when_its_owner_changes(tables):
    adopted = define("order", {"x": "text"}, owner="q")
    tables.save(adopted)
    tables.delete("order")
    tables.save(adopted)
    assert tables.values("order", "x") == ["a", "b"]


def test_dropped_storage_is_gone_and_a_revert_says_so(tables):
    first = tables.live["order"].layout.physical
    assert tables.delete("order", drop_storage=True) == [("", "drop", 2)]
    assert tables.retired() == []
    assert troubles(tables.roll_back, 1) == [("storage_purged", "", 0)]
    tables.roll_back(1, force=True)
    assert tables.records("order") == []
    assert tables.live["order"].layout.physical != first


def test_an_uninstalled_extensions_required_field_binds_no_longer_and_its_values_wait(tables):
    tables.save(EXTENDED, arriving=frozenset("b"))
    tables.add("order", {"fee": 3})
    tables.save(ORDER, retiring=True)
    tables.add("order", {})
    other = define("order", {"x": "text"}, extensions={"c": {"fee": "number"}})
    tables.save(other, arriving=frozenset("c"))
    assert tables.values("order", "fee") == [None] * 4
    tables.save(ORDER, retiring=True)
    tables.save(EXTENDED, arriving=frozenset("b"))
    assert tables.values("order", "fee") == [None, None, 3, None]


def test_an_extension_finds_its_values_after_its_object_was_away_too(tables):
    tables.save(EXTENDED, arriving=frozenset("b"))
    tables.add("order", {"fee": 3})
    tables.delete("order")
    tables.save(ORDER)
    tables.save(EXTENDED, arriving=frozenset("b"))
    assert tables.values("order", "fee") == [None, None, 3]


def test_an_extension_uninstalled_with_its_storage_starts_empty(tables):
    tables.save(EXTENDED, arriving=frozenset("b"))
    tables.add("order", {"fee": 3})
    assert tables.save(ORDER, retiring=True, drop_storage=True) == [("fee", "drop", 1)]
    tables.save(EXTENDED, arriving=frozenset("b"))
    assert tables.values("order", "fee") == [None] * 3


def test_an_extension_cannot_take_the_objects_values_by_renaming(tables):
    tables.save(define("order", {"x": "text"}, extensions={"b": {"y": {"type": "text", "renamedFrom": "x"}}}))
    assert (tables.values("order", "x"), tables.values("order", "y")) == (["a", "b"], [None, None])


def test_rolling_back_the_object_leaves_an_extensions_field_alone(tables):
    def version(own, fee):
        return define("order", {"x": own}, extensions={"b": {"fee": fee}})

    tables.save(version("text", "text"))
    tables.add("order", {"fee": "007"})
    tables.save(version("text", "number"))
    tables.save(version("textarea", "text"))
    tables.apply({"order": version("text", "text")}, past=tables.history[2])
    assert tables.values("order", "fee") == [None, None, "7"]


def test_only_an_empty_object_can_leave_or_enter_the_wall(tables):
    shared = define("order", {"x": "text"}, tenancy={"enabled": False})
    assert troubles(tables.save, shared, force=True) == [("tenancy_change", "", 2)]
    for record in tables.records("order"):
        tables.edit("order", record["id"], None)
    tables.save(shared)
    record = tables.add("order", {})
    assert troubles(tables.roll_back, 1, force=True) == [("tenancy_change", "", 1)]
    tables.edit("order", record, None)
    tables.save(ORDER)
    tables.add("order", {}, "t2")
    tables.roll_back(1)
    assert tables.values("order", "organization_id") == ["t2"]


def test_a_dry_run_leaves_nothing(tables):
    def everything():
        with tables.database.read() as tx:
            names = sa.inspect(tx).get_table_names()
            return {name: tx.exec_driver_sql(f"SELECT * FROM {name}").all() for name in names}, tables.raw("order")

    before = everything()
    tables.save(define("order", {"x": "tags"}), define("more", {}), dry_run=True)
    assert everything() == before


def test_purge_destroys_what_is_listed_and_a_rollback_then_needs_force(tables):
    tables.save(define("order", {"x": "tags"}), define("more", {}))
    tables.save(define("order", {}), force=True)
    tables.delete("more")
    text, tags, table = tables.retired()
    assert [(one.object, one.field, one.package_id, one.revision, one.rows) for one in (text, tags, table)] == [
        ("order", "x", "p", 2, 2),
        ("order", "x", "p", 3, 2),
        ("more", "", "p", 4, 0),
    ]
    refused(tables.purge, ["nothing"], reason=Reason.RESOURCE_NOT_FOUND)
    refused(tables.purge, [tags.id], reason=Reason.DELETE_RESTRICTED)
    assert tables.purge([text.id]) == [("x", "drop", 2)]
    assert troubles(tables.roll_back, 1) == [("storage_purged", "x", 0)]
    tables.roll_back(1, force=True)
    assert tables.values("order", "x") == ["a", "b"]
    tables.purge()
    assert tables.retired() == []


def test_a_change_outdates_its_object_and_the_targets_of_changed_lookups(tables):
    def is_current(name, head):
        with tables.database.write() as tx:
            return guards.try_share(tx, [name], head)

    lookup = {"type": "lookup", "reference": "order"}
    tables.save(define("line", {"order": lookup}))
    assert (is_current("order", 1), is_current("order", 2)) == (False, True)
    tables.save(define("line", {"order": lookup, "note": "text"}))
    assert (is_current("line", 2), is_current("order", 2)) == (False, True)
    tables.save(define("line", {"order": lookup | {"deleteBehavior": "cascade"}, "note": "text"}))
    assert not is_current("order", 3)


@pytest.mark.parametrize(
    ("damage", "report"),
    [
        ("DROP TABLE {table}", "does not exist"),
        ("ALTER TABLE {table} DROP COLUMN {column}", "is missing"),
        ("ALTER TABLE {table} ADD COLUMN stray TEXT", "column stray is not in the catalog"),
        ("DROP INDEX {index}", "is missing"),
        ("CREATE TABLE stray_99 (id TEXT)", "stray_99 is not in the catalog"),
        ("UPDATE storage_tables SET package_id = 'q'", "disagree"),
        ("UPDATE storage_last_id SET last = 1", "given again"),
    ],
)
def test_verify_reports_damage(tables, damage, report):
    layout = tables.live["order"].layout
    with tables.database.write() as tx:
        tx.exec_driver_sql(
            damage.format(table=layout.physical, column=layout.columns["x"].physical, index=layout.indexes[0])
        )
        [found] = verify(tx, list(tables.live.values()))
    assert report in found
