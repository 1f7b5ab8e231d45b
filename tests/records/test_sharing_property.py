"""Random hierarchies, rules, shares and policies in two organizations, beside a small model of who reaches what."""

import random
from dataclasses import dataclass, field

import pytest

from tenon_records.schema import directory
from tests.support.hierarchy import ROUTES, new_team, new_unit, place, share
from tests.support.items import add_row, lookup
from tests.support.people import activate, grant, join, new_organization, new_user
from tests.support.records import CRUD, define, delete, patch
from tests.support.stack import ok

SCOPES = ("own", "own_and_reports", "unit", "unit_and_below")
UNDER = {"top": {"top", "low"}, "low": {"low"}, None: set()}


@dataclass
class Organization:
    """Both have the same members, and the same names for their team and their units."""

    id: str
    admin: object
    team_id: str
    accounts: dict
    managers: dict = field(default_factory=dict)
    units: dict = field(default_factory=dict)
    team: set = field(default_factory=set)

    def covers(self, scope, user, owner):
        if scope == "own_and_reports":
            while owner and owner != user:
                owner = self.managers.get(owner)
        elif scope != "own" and (unit := self.units.get(user)):
            return self.units.get(owner) in (UNDER[unit] if scope == "unit_and_below" else {unit})
        return owner == user

    def names(self, kind, value, user):
        unit = self.units.get(user)
        if kind == "unit_and_subordinates":
            return unit in UNDER[value]
        return {"user": value == user, "team": user in self.team, "business_unit": unit == value}[kind]


class World:
    def __init__(self, stack, draw):
        self.stack, self.draw, self.deals, self.organizations = stack, draw, {}, []
        define(stack, "account", {"name": "text"}, sharingModel="private")
        define(stack, "deal", {"name": "text", "note": "text", "account": lookup("account")}, sharingModel="private")
        self.users = [new_user(stack, f"user{number}") for number in range(4)]
        self.ids = [user.id for user in self.users]
        self.change_set()
        for name in ("north", "south"):
            admin = new_user(stack, name)
            organization = new_organization(admin, name)
            new_unit(admin, "low", new_unit(admin, "top"))
            accounts = {tier: add_row(admin, "account", name=tier)["id"] for tier in ("key", "plain", "secret")}
            self.organizations.append(Organization(organization, admin, new_team(admin, "crew"), accounts))
            for user in self.users:
                join(stack, user, organization)
        for user in self.users:
            ok(grant(stack.operator, user, "seller"), 201)
        self.change_rule()
        for _ in range(12):
            self.add_deal()

    def change_set(self):
        self.reads, self.writes, self.policed = *self.draw.choices(SCOPES, k=2), self.draw.random() < 0.5
        policy = {"name": "open", "object": "deal", "operation": "select", "using": "account.name != 'secret'"}
        objects = {"deal": CRUD | {"readScope": self.reads, "writeScope": self.writes}}
        ok(
            self.stack.operator.put(
                "/meta/permission/seller", {"objects": objects, "rowLevelSecurity": [policy] * self.policed}
            )
        )

    def recipient(self):
        unit = self.draw.choice(["top", "low"])
        kinds = {
            "user": self.draw.choice(self.ids),
            "team": "crew",
            "business_unit": unit,
            "unit_and_subordinates": unit,
        }
        return *self.draw.choice(list(kinds.items())), self.draw.choice(["read", "edit"])

    def change_rule(self):
        self.rule = kind, value, level = self.recipient()
        body = {"object": "deal", "condition": "record.account.name == 'key'", "accessLevel": level}
        ok(self.stack.operator.put("/meta/sharing_rule/keys", body | {"sharedWith": {"type": kind, "value": value}}))

    def add_deal(self):
        there, owner, tier = (
            self.draw.choice(each) for each in (self.organizations, self.ids, ["key", "plain", "secret"])
        )
        record = add_row(there.admin, "deal", owner_id=owner, account=there.accounts[tier])
        self.deals[record["id"]] = there, owner, tier, {}

    def add_share(self):
        record_id = self.draw.choice(list(self.deals))
        (there, _, _, shares), (kind, value, level) = self.deals[record_id], self.recipient()
        ok(share(there.admin, "deal", {"id": record_id}, value, kind, level), 201)
        shares[kind, value] = level

    def move_member(self):
        there, place_in_line = self.draw.choice(self.organizations), self.draw.randrange(len(self.ids))
        user, manager = self.ids[place_in_line], self.draw.choice([*self.ids[:place_in_line] * 3, None])
        there.managers[user], there.units[user] = manager, self.draw.choice(list(UNDER))
        ok(place(there.admin, {"userId": user, "managerId": manager, "unitId": there.units[user]}))
        route = "remove" if user in there.team else "add"
        ok(there.admin.post(f"{ROUTES}/{route}-team-member", {"teamId": there.team_id, "userId": user}))
        there.team ^= {user}

    def allowed(self, user, wall, record_id):
        there, owner, tier, shares = self.deals[record_id]
        grants = [*((*key, level) for key, level in shares.items()), *([self.rule] if tier == "key" else [])]
        levels = {level for kind, value, level in grants if there.names(kind, value, user)}
        reads = there in wall and not (self.policed and tier == "secret")
        reads = reads and bool(levels or there.covers(self.reads, user, owner))
        manages = reads and there.covers(self.writes, user, owner)
        return {"read": reads, "update": manages or (reads and "edit" in levels), "delete": manages, "share": manages}


@pytest.mark.parametrize(("posture", "most_listed"), [("isolated", 100), ("group", 100), ("group", 1)])
def test_sharing_opens_what_the_model_says_inside_the_wall_and_explain_agrees(
    start_stack, database_url, monkeypatch, posture, most_listed
):
    monkeypatch.setattr(directory, "MOST_LISTED", most_listed)
    draw = random.Random(f"{posture} {most_listed}")
    world, outcomes = World(start_stack(database_url=database_url, posture=posture), draw), set()
    for _ in range(40):
        for change in draw.choices(
            [world.move_member, world.add_share, world.change_set, world.change_rule], [8, 2, 2, 1], k=2
        ):
            change()
        user, active = draw.choice(world.users), draw.choice(world.organizations)
        activate(user, active.id)
        wall, ids = world.organizations if posture == "group" else [active], list(world.deals)
        expected = {each: world.allowed(user.id, wall, each) for each in ids}
        readable = {each for each in ids if expected[each]["read"]}
        assert {each["id"] for each in ok(user.get("/data/deal"))["records"]} == readable
        assert ok(user.get("/data/deal", top=1))["total"] == len(readable)
        events = ok(user.get("/events", object="deal"))["events"]
        assert {each["recordId"] for each in events if each["recordId"] in world.deals} == readable

        operation = draw.choice(["read", "update", "delete", "share"])
        question = {"object": "deal", "operation": operation, "recordIds": ids}
        own = [each["visible"] for each in ok(user.post("/security/explain", question))["records"]]
        assert own == [expected[each][operation] for each in ids]
        told = ok(active.admin.post("/security/explain", question | {"userId": user.id}))["records"]
        assert [each["visible"] for each in told] == [
            allowed if world.deals[each][0] is active else None for each, allowed in zip(ids, own, strict=True)
        ]

        record = {"id": draw.choice([*ids, *sorted(readable) * 3])}
        attempt = {
            "read": lambda user=user, record=record: user.get(f"/data/deal/{record['id']}/history"),
            "update": lambda user=user, record=record: patch(user, "deal", record, note="changed"),
            "delete": lambda user=user, record=record: delete(user, "deal", record),
            "share": lambda user=user, record=record: user.get(f"/data/deal/{record['id']}/shares"),
        }[operation]()
        status = 200 if expected[record["id"]][operation] else 403 if record["id"] in readable else 404
        assert attempt.status_code == status
        outcomes.add(status)
        if (operation, status) == ("delete", 200):
            del world.deals[record["id"]]
            world.add_deal()
    assert outcomes == {200, 403, 404}
