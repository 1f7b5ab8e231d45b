"""What `tenon check` says of stored rows."""

from tenon_metadata.schema_changes.work import SAMPLE
from tests.support.items import add_row, findings, lookup
from tests.support.people import new_organization, new_user
from tests.support.records import create_many, define, delete, patch, save_object
from tests.support.released import store_row
from tests.support.stack import ok

FORCE = {"force": True}
DIGITS = {"type": "format", "name": "digits", "field": "code", "regex": "^[0-9]+$"}


def subjects(sentences):
    """The field of each, and the records that it names."""
    return {text.split("'")[1]: text.partition("(")[2].partition(")")[0] for text in sentences}


def test_rows_that_a_write_would_refuse_are_named_until_they_are_mended(stack, operator):
    fields = {"site": "url", "size": {"type": "number", "max": 9}, "code": "text", "parent": "tree", "pin": "secret"}
    define(stack, "node", fields | {"twins": lookup("node", multiple=True)}, validations=[DIGITS])
    add_row(operator, "node", id="fine", site="https://example.com", size=9, code="1", pin="x")
    bad = {"site": "javascript://x/%0Aalert(1)", "size": 10, "code": "x", "twins": ["fine", "gone"]}
    for name, value in bad.items():
        store_row(stack, "node", id=name, **{name: value})
    for name, parent in (("p", "q"), ("q", "p"), ("r", "q"), ("a/b", None)):
        store_row(stack, "node", id=name, parent=parent)

    found = findings(stack)
    expected = {name: name for name in bad} | {"parent": "p", "id": "a/b"}
    assert subjects(found.problems) == {f"node.{name}": f"'{key}' of org_default" for name, key in expected.items()}
    assert (found.warnings, "alert" in str(found)) == ([], False)

    for name in bad:
        ok(patch(operator, "node", {"id": name}, **{name: None}))
    ok(patch(operator, "node", {"id": "p"}, parent=None))
    ok(operator.post("/data/node/deleteMany", {"ids": ["a/b"]}))
    assert findings(stack).problems == []


def test_what_a_change_left_in_place_is_a_warning_and_what_no_definition_allowed_is_a_problem(stack, operator):
    define(stack, "team", {"name": "text"})
    first = {"size": {"type": "number", "max": 99}, "name": "text", "code": "text", "team": lookup("team")}
    define(stack, "item", first)
    team = add_row(operator, "team")
    add_row(operator, "item", id="kept", size=50, code="x", team=team["id"])
    ok(save_object(stack, "item", {name: first[name] for name in ("size", "name", "code")}, FORCE))
    ok(delete(operator, "team", team))
    ok(operator.post("/meta/object/item/rollback", {"toVersion": 1}, **FORCE))
    narrow = first | {"size": {"type": "number", "max": 9}, "name": {"type": "text", "required": True}}
    ok(save_object(stack, "item", narrow, FORCE, validations=[DIGITS]))
    store_row(stack, "item", id="damaged", name="Big", size=100)

    found = findings(stack)
    assert subjects(found.warnings) == {f"item.{name}": "'kept' of org_default" for name in first}
    assert subjects(found.problems) == {"item.size": "'damaged' of org_default"}


def test_a_finding_counts_all_records_and_names_a_few_with_their_organizations(start_stack, database_url):
    stack = start_stack(database_url=database_url, posture="isolated")
    define(stack, "node", {"parent": "tree"})
    north, south = (new_user(stack, name) for name in ("north", "south"))
    new_organization(north, "north")
    organization = new_organization(south, "south")
    [theirs] = create_many(north, "node", [{}])
    for _ in range(SAMPLE + 2):
        store_row(stack, "node", parent=theirs["id"], organization_id=organization)
    [problem] = findings(stack).problems
    assert (f"{SAMPLE + 2} records" in problem, problem.count(organization)) == (True, SAMPLE)
