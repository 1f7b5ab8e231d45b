"""The wall holds whatever an organization's admins grant, also for people who belong to both organizations."""

import random

import pytest

from tests.records.test_wall import random_request
from tests.support.items import lookup, save
from tests.support.people import activate, grant, join, new_organization, new_user, permissions
from tests.support.records import create_many, define
from tests.support.stack import ok

FLAGS = ("allowCreate", "allowRead", "allowEdit", "allowDelete", "allowTransfer", "viewAllRecords", "modifyAllRecords")


def random_set(draw, name):
    objects = {each: {flag: draw.random() < 0.7 for flag in FLAGS} | {"allowRead": True} for each in ("item", "kind")}
    capabilities = draw.choice([[], [], ["manage_org_users"], ["manage_users"], ["manage_metadata"]])
    return {"name": name, "objects": objects, "systemPermissions": capabilities}


@pytest.mark.parametrize("posture", ["isolated", "group"])
def test_no_grant_by_an_admin_reaches_another_organization(start_stack, database_url, posture):
    stack, draw = start_stack(database_url=database_url, posture=posture), random.Random(posture)
    operator, names = stack.operator, ["first", "second", "third"]
    define(stack, "kind", {"name": "text"}, tenancy={"enabled": False})
    links = {"up": lookup("item"), "all": lookup("item", multiple=True), "kind": lookup("kind")}
    define(stack, "item", {"name": "text", "size": "number", "below": "number", **links})
    for name in names:
        save(operator, "permission", random_set(draw, name) | {"systemPermissions": []})
    south, admin, member = (new_user(stack, name) for name in ("south", "admin", "member"))
    other, own = new_organization(south, "south"), new_organization(admin, "north")
    for user in admin, member:
        join(stack, user, other)
    join(stack, member, own)
    made = create_many(south, "item", [{"name": "theirs"}] * 3) + create_many(south, "kind", [{"name": "shared"}] * 2)
    ids, granted, written = [record["id"] for record in made], 0, 0

    def their_rows():
        return ok(south.get("/data/item")), [
            each for each in ok(south.get("/data/kind"))["records"] if each["id"] in ids[3:]
        ]

    before = their_rows()
    for turn in range(120):
        user = draw.choice([admin, member, member])
        if turn % 6 == 0:
            activate(admin, own)
            name = draw.choice([*names, *names, "viewer_readonly", "organization_admin", "admin_full_access"])
            granted += grant(admin, user, name, draw.choice([own, own, own, other, None])).is_success
        if turn % 20 == 19:
            save(operator, "permission", random_set(draw, draw.choice(names)))
        activate(user, draw.choice([own, own, own, other]))
        assert {"manage_users", "manage_metadata"}.isdisjoint(permissions(user)["systemPermissions"])
        verb, path, body = random_request(draw, ids, other)
        answer = user.request(verb, path, body)
        assert answer.status_code < 500
        assert "theirs" not in answer.text
        assert their_rows() == before
        written += user is member and verb != "GET" and not path.endswith("query") and answer.is_success
    assert granted > 3
    assert written > 5
