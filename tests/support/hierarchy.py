"""Managers, units, teams and shares, over REST."""

from tests.support.stack import ok

ROUTES = "/auth/organization"


def place(admin, *placements):
    return admin.post(f"{ROUTES}/place-members", {"placements": list(placements)})


def new_unit(admin, code, parent=""):
    return ok(admin.post(f"{ROUTES}/create-unit", {"code": code, "parentId": parent}))["id"]


def new_team(admin, name, *members):
    team = ok(admin.post(f"{ROUTES}/create-team", {"name": name}))["id"]
    for member in members:
        ok(admin.post(f"{ROUTES}/add-team-member", {"teamId": team, "userId": member.id}))
    return team


def share(client, object_name, record, recipient, kind="user", level="read"):
    body = {"recipientType": kind, "recipientId": recipient, "accessLevel": level}
    return client.post(f"/data/{object_name}/{record['id']}/shares", body)
