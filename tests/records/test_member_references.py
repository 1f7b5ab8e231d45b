"""A reference to a user names a member of the record's organization, and one to an organization names that one."""

from types import SimpleNamespace

import pytest

from tenon_identity.organizations import memberships
from tests.support.artifacts import artifact, release, seed, send
from tests.support.items import an_object, findings, rows
from tests.support.people import ORGANIZATION, join, new_organization, new_user
from tests.support.records import create_many, define, patch, read, save_object
from tests.support.released import store_row
from tests.support.stack import ok, refused

FIELDS = {
    "name": {"type": "text"},
    "helper": {"type": "user"},
    "team": {"type": "user", "multiple": True},
    "reviewer": {"type": "lookup", "reference": "sys_user"},
    "branch": {"type": "lookup", "reference": "sys_organization"},
}


@pytest.fixture
def world(start_stack, database_url):
    """The operator acts for north, which Ann owns too. Sam owns south. Under `group` both could be reached."""
    stack = start_stack(database_url=database_url, posture="group")
    north = new_organization(stack.operator, "north")
    ann, bo = (join(stack, new_user(stack, name), north, "owner") for name in ("ann", "bo"))
    sam = new_user(stack, "sam")
    define(stack, "task", FIELDS)
    return SimpleNamespace(stack=stack, north=north, south=new_organization(sam, "south"), ann=ann, bo=bo, sam=sam)


def bad_fields(answer):
    return [(each["field"], each["code"]) for each in refused(answer, 400, "VALIDATION_FAILED")["fields"]]


def remove(world, user):
    ok(world.stack.operator.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": user.email}))


def test_nobody_and_an_outsider_are_refused_alike(world):
    ann, bo = world.ann, world.bo
    good = {"owner_id": bo.id, "helper": bo.id, "team": [ann.id, bo.id], "reviewer": bo.id, "branch": world.north}
    [task] = create_many(ann, "task", [good])
    assert {name: task[name] for name in good} == good
    for name in good:
        real = world.south if name == "branch" else world.sam.id
        values = [{name: [bo.id, one] if name == "team" else one} for one in ("nobody", real)]
        for answers in (
            [ann.post("/data/task", each) for each in values],
            [patch(ann, "task", task, **each) for each in values],
        ):
            assert bad_fields(answers[0]) == [(name, "reference_not_found")]
            assert answers[0].json() == answers[1].json()


def test_the_records_organization_decides_and_not_the_active_one(world):
    join(world.stack, world.ann, world.south, "owner")
    [task] = create_many(world.ann, "task", [{"organization_id": world.north, "helper": world.bo.id}])
    assert bad_fields(patch(world.ann, "task", task, helper=world.sam.id)) == [("helper", "reference_not_found")]
    assert bad_fields(world.ann.post("/data/task", {"helper": world.bo.id})) == [("helper", "reference_not_found")]


def test_outside_the_wall_the_callers_organization_decides_and_the_operator_names_anyone(world):
    define(world.stack, "country", FIELDS, tenancy={"enabled": False})
    theirs = {"helper": world.sam.id, "branch": world.south}
    create_many(world.ann, "country", [{"helper": world.bo.id, "branch": world.north}])
    create_many(world.stack.operator, "country", [theirs])
    both = [("helper", "reference_not_found"), ("branch", "reference_not_found")]
    assert bad_fields(world.ann.post("/data/country", theirs)) == both
    assert bad_fields(world.stack.operator.post("/data/country", dict.fromkeys(theirs, "nobody"))) == both


def test_a_removed_member_stays_where_they_are_named_and_is_named_nowhere_else(world):
    ann, bo = world.ann, world.bo
    kept = {"owner_id": bo.id, "helper": bo.id, "team": [bo.id]}
    [task] = create_many(ann, "task", [kept])
    remove(world, bo)
    ok(patch(ann, "task", task, name="Renamed", **kept | {"team": [ann.id, bo.id]}))
    assert bad_fields(patch(ann, "task", task, reviewer=bo.id)) == [("reviewer", "reference_not_found")]
    define(world.stack, "task", FIELDS | {"helper": {"type": "user", "multiple": True}})
    assert (read(ann, "task", task)["helper"], findings(world.stack).warnings) == ([bo.id], [])


def test_identity_is_asked_once_for_a_batch_and_never_about_the_caller(world, monkeypatch):
    asked, answer = [], memberships.non_members
    monkeypatch.setattr(
        memberships, "non_members", lambda *given, **named: asked.append(given) or answer(*given, **named)
    )
    create_many(world.ann, "task", [{"owner_id": world.ann.id, "team": [world.ann.id]}, {}])
    assert asked == []
    records = [{"data": {"helper": one}} for one in (world.bo.id, "nobody", world.sam.id, world.bo.id)]
    batch = {"operation": "create", "records": records, "options": {"atomic": False, "continueOnError": True}}
    results = ok(world.ann.post("/data/task/batch", batch))["results"]
    assert ([each["success"] for each in results], len(asked)) == ([True, False, False, True], 1)


def test_a_default_holds_only_where_it_names_a_member(world):
    define(world.stack, "task", FIELDS | {"helper": {"type": "user", "defaultValue": world.bo.id}})
    assert create_many(world.ann, "task", [{}])[0]["helper"] == world.bo.id
    assert bad_fields(world.sam.post("/data/task", {})) == [("helper", "reference_not_found")]


def test_a_table_change_puts_no_outsider_into_a_record(world):
    _, theirs = create_many(world.ann, "task", [{"name": world.bo.id}, {"name": world.sam.id}])
    [southern] = create_many(world.sam, "task", [{}])
    lead = {"type": "user", "required": True, "defaultValue": world.bo.id}
    for change, record in (({"name": "user"}, theirs), ({"lead": lead}, southern)):
        [issue] = refused(save_object(world.stack, "task", FIELDS | change), 409, "DESTRUCTIVE_CHANGE")["issues"]
        assert issue["recordIds"] == [record["id"]]


def test_a_seed_names_only_members_of_the_organization_that_it_is_loaded_into(world):
    def shop(version="1.0.0", **values):
        order = an_object("shop_order", helper={"type": "user"})
        return artifact("shop", version, objects=[order], data=[seed("shop_order", {"name": "First", **values})])

    operator = world.stack.operator
    for name in ("helper", "owner_id", "created_by"):
        [issue] = refused(send(operator, shop(**{name: world.sam.id})), 422, "INVALID_METADATA")["issues"]
        assert (issue["path"].rpartition(".")[2], issue["code"]) == (name, "reference_not_found")
    ok(release(operator, shop(helper=world.sam.id)))  # it may be meant for another environment
    ok(send(operator, shop("1.1.0", helper=world.bo.id)))
    remove(world, world.bo)
    ok(send(operator, shop("1.2.0", helper=world.bo.id, owner_id=world.ann.id)))
    assert [(row["helper"], row["owner_id"]) for row in rows(operator, "shop_order")] == [(world.bo.id, world.ann.id)]


def test_a_stored_outsider_stays_and_is_listed_until_it_is_corrected(world):
    task = store_row(world.stack, "task", helper="nobody", team=[world.bo.id, world.sam.id], branch=world.south)
    ok(patch(world.ann, "task", task, name="Renamed"))
    listed = findings(world.stack).warnings
    assert [each.split("'")[1] for each in listed] == ["task.helper", "task.team", "task.branch"]
    assert all(task["id"] in each for each in listed)
    ok(patch(world.ann, "task", task, helper=None, team=[world.bo.id], branch=None))
    assert findings(world.stack).warnings == []
