"""Organizations that have used every feature, with a marker in each value."""

from types import SimpleNamespace

from tenon_client import Client
from tests.support import flows, hierarchy
from tests.support.files import attach, upload
from tests.support.people import grant, invite, join, new_key, new_organization, new_user
from tests.support.records import CRUD, define, master, patch
from tests.support.stack import ok

DEAL = {
    "name": {"type": "text", "unique": True},
    "number": {"type": "autonumber", "format": "D-{000}"},
    "amount": "number",
    "won": "boolean",
    "token": "secret",
    "scan": "file",
    "helper": "user",
    "tags": {"type": "lookup", "reference": "tag", "multiple": True},
}


def suspend(stack, organization_id, suspended=True):
    body = {"organizationId": organization_id, "suspended": suspended}
    return stack.operator.post("/auth/organization/suspend", body)


def erase(stack, organization_id, **keys):
    return stack.operator.post("/auth/organization/delete", {"organizationId": organization_id, **keys})


def python_client(stack):
    return Client(stack.grpc_address, stack.operator.token)


def add(client, object_name, **values):
    return ok(client.post(f"/data/{object_name}", values), 201)["record"]


def install_app(stack):
    define(stack, "tag", {"name": "text"})
    define(stack, "deal", DEAL, sharingModel="private", enable={"trackHistory": True, "files": True})
    define(stack, "line", {"name": "text", "deal": master("deal")})
    ok(stack.operator.put("/meta/object/note", flows.NOTE))
    ok(stack.operator.put("/meta/permission/sales", {"name": "sales", "objects": {"deal": CRUD, "tag": CRUD}}))


def furnish(stack, mark):
    """`mark` is its slug."""
    owner = new_user(stack, f"{mark}-owner")
    made = SimpleNamespace(owner=owner, id=new_organization(owner, mark), key=new_key(stack, owner, name=mark))
    made.member = member = join(stack, new_user(stack, f"{mark}-member"), made.id)
    ok(grant(stack.operator, member, "sales", made.id), 201)
    ok(owner.post("/auth/organization/update", {"data": {"metadata": {"plan": mark}, "timezone": "Asia/Tokyo"}}))
    made.invitation = invite(owner, f"{mark}-guest@example.com")
    made.team, unit = hierarchy.new_team(owner, mark, member), hierarchy.new_unit(owner, mark)
    ok(hierarchy.place(owner, {"userId": member.id, "managerId": owner.id, "unitId": unit}))
    made.tag, made.scan = add(owner, "tag", id="tag-1" + mark, name=mark), upload(owner, mark.encode() * 999, mark)
    values = {"amount": 2**60 + 1, "won": True, "token": f"{mark}-token", "scan": made.scan, "helper": member.id}
    made.deal = add(owner, "deal", name=f"Érste {mark}", tags=[made.tag["id"]], **values)
    ok(patch(owner, "deal", made.deal, name=f"Éclair {mark}"))
    ok(owner.delete(f"/data/deal/{add(owner, 'deal', name=f'Lost {mark}')['id']}"))
    made.line = add(owner, "line", name=mark, deal=made.deal["id"])
    ok(attach(owner, "deal", made.deal["id"], upload(owner, mark.encode()), description=mark), 201)
    assert hierarchy.share(owner, "deal", made.deal, made.team, "team").is_success
    add(owner, "sys_comment", thread_id=f"deal:{made.deal['id']}", body=mark)
    add(owner, "sys_user_preference", key="theme", value=mark, user_id=owner.id)
    return made
