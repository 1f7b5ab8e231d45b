"""No grant and no default set gives a row to someone who is a member of no organization."""

import pytest

from tests.support.people import (
    ORGANIZATION,
    grant,
    invite,
    invited_member,
    join,
    new_key,
    new_organization,
    new_user,
    permissions,
    signed_up,
)
from tests.support.records import CRUD, column, create_many, define, delete, patch, query
from tests.support.stack import ok, refused

EVERYTHING = CRUD | {"viewAllRecords": True, "modifyAllRecords": True}
OUTSIDE = {"tenancy": {"enabled": False}}


def save_set(stack, name, **keys):
    objects = {"note": EVERYTHING, "country": EVERYTHING}
    ok(stack.operator.put(f"/meta/permission/{name}", {"name": name, "objects": objects} | keys))


def reaches(user, name, record):
    """For each of five routes, whether it let the user through."""
    answers = [
        user.get(f"/data/{name}/{record['id']}"),
        user.post(f"/data/{name}", {"name": "new"}),
        user.post(f"/data/{name}/createMany", [{"name": "new"}]),
        patch(user, name, record, name="changed"),
        delete(user, name, record),
    ]
    assert {each.status_code for each in answers} <= {200, 201, 401, 403, 404}
    return [each.is_success for each in answers]


@pytest.mark.parametrize("posture", ["single", "group", "isolated"])
def test_a_removed_member_reaches_no_row(start_stack, database_url, posture):
    stack = start_stack(database_url=database_url, posture=posture)
    user = new_user(stack, "user")
    if posture != "single":
        join(stack, user, new_organization(stack.operator, "north"))
    define(stack, "note", {"name": "text"})
    define(stack, "country", {"name": "text"}, **OUTSIDE)
    save_set(stack, "for_all", isDefault=True, objects={"note": CRUD, "country": CRUD})
    save_set(stack, "granted")
    ok(grant(stack.operator, user, "granted"), 201)
    key = new_key(stack, user)
    records = {name: create_many(user, name, [{"name": "one"}, {"name": "two"}]) for name in ("note", "country")}
    assert all(all(reaches(user, name, first)) for name, (first, _) in records.items())

    ok(stack.operator.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": user.email}))
    for name, (_, second) in records.items():
        for client in (user, key):
            assert not any(reaches(client, name, second))
        listed = query(user, name)
        assert listed.status_code == 403 or ok(listed)["records"] == []


def test_without_a_wall_only_members_hold_sets_and_joining_again_revives_no_grant(stack, operator):
    define(stack, "note", {"name": "text"})
    save_set(stack, "for_all", isDefault=True, objects={"note": CRUD})
    invited = signed_up(stack, "ada@example.com", invite(operator, "ada@example.com"))
    ok(grant(operator, invited, "admin_full_access"), 201)
    assert permissions(invited)["permissionSets"] == ["member_default"]
    refused(query(invited, "note"), 403, "PERMISSION_DENIED")
    refused(invited.post(f"{ORGANIZATION}/add-member", {"userId": invited.id}), 403, "PERMISSION_DENIED")

    join(stack, invited, "org_default")
    assert permissions(invited)["permissionSets"] == ["admin_full_access", "for_all", "member_default"]
    ok(invited.post(f"{ORGANIZATION}/leave", {}))
    assert permissions(join(stack, invited, "org_default"))["permissionSets"] == ["for_all", "member_default"]


def test_an_unproved_address_passes_a_policy_only_on_the_rows_of_an_organization_that_invited_it(
    start_stack, database_url
):
    stack = start_stack(database_url=database_url, posture="isolated")
    north = new_organization(stack.operator, "north")
    made, invited = join(stack, new_user(stack, "bo"), north), invited_member(stack, stack.operator, "ada@example.com")
    for name, keys in (("note", {}), ("country", OUTSIDE)):
        define(stack, name, {"name": "text"}, **keys)
        create_many(stack.operator, name, [{"name": made.email}, {"name": invited.email}, {}])
    own = {"name": "own", "object": "*", "operation": "select", "using": "name == current_user.email"}
    save_set(stack, "portal", isDefault=True, objects={"note": CRUD, "country": CRUD}, rowLevelSecurity=[own])
    assert (column(made, "note"), column(made, "country")) == ([made.email], [made.email])
    assert (column(invited, "note"), column(invited, "country")) == ([invited.email], [])


def test_rules_defaults_and_formulas_outside_the_wall_see_no_unproved_address(start_stack, database_url):
    stack = start_stack(database_url=database_url, posture="isolated")
    north = new_organization(stack.operator, "north")
    made, invited = join(stack, new_user(stack, "bo"), north), invited_member(stack, stack.operator, "ada@example.com")
    fields = {
        "name": "text",
        "author": {"type": "text", "defaultValue": {"dialect": "cel", "source": "current_user.email"}},
        "reader": {"type": "formula", "expression": "os.user.email"},
    }
    condition = "record.name != null && record.name != current_user.email"
    own = {"type": "script", "name": "own", "condition": condition, "message": "Only your own address"}
    for name, keys in (("note", {}), ("country", OUTSIDE)):
        define(stack, name, fields, validations=[own], **keys)
    save_set(stack, "portal", isDefault=True, objects={"note": CRUD, "country": CRUD})
    for user, name in ((made, "note"), (made, "country"), (invited, "note")):
        [record] = create_many(user, name, [{"name": user.email}])
        assert record["author"] == record["reader"] == user.email
    refused(invited.post("/data/country", {"name": invited.email}), 400, "VALIDATION_FAILED")
    [record] = create_many(invited, "country", [{}])
    assert record["author"] is record["reader"] is None
