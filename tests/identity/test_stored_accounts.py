"""Accounts as the first format held them, which did not record how they came to be."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from tenon.identity.v1.resolver_pb2 import ListAccountProblemsRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon_identity import deployment
from tenon_identity.authentication import credentials
from tenon_model import clock
from tenon_store import migrations
from tenon_store.database import Database
from tests.support.backups import Place
from tests.support.people import ORGANIZATION, accept, activate, invite, permissions
from tests.support.stack import PASSWORD, ok, refused

KEY = "osk_stored"
COMPOSED, DECOMPOSED = "ren\u00e9@example.com", "rene\u0301@example.com"

pytestmark = pytest.mark.empty_database


class FirstFormat:
    """Writes what the first version wrote for each deed."""

    def __init__(self, tx):
        migrations.upgrade(tx, "identity", deployment.VERSIONS, "0001")
        self.tx, self.schema, self.hash = tx, sa.MetaData(), credentials.hash_new_password(PASSWORD)
        self.schema.reflect(tx)

    def insert(self, table, **values):
        table = self.schema.tables[f"identity_{table}"]
        times = {name: clock.now() for name in ("created_at", "updated_at", "occurred_at") if name in table.c}
        self.tx.execute(table.insert(), times | values)

    def user(self, name, *, by=None, email=None):
        flags = {"must_change_password": False, "made_by_deployment": False}
        self.insert("users", id=name, email=email or f"{name}@example.com", name=name, password_hash=self.hash, **flags)
        self.insert("audit", action="user_created", actor_id=by, user_id=name, details="{}")

    def member(self, user, organization, *, by, role="member"):
        self.insert("members", id=f"{user} in {organization}", user_id=user, organization_id=organization, role=role)
        self.insert(
            "audit", action="member_added", actor_id=by, user_id=user, organization_id=organization, details="{}"
        )

    def organization(self, name):
        self.user(name, by="operator")
        self.insert("organizations", id=name, name=name, slug=name)
        self.member(name, name, by=name, role="owner")


@pytest.fixture
def upgraded(tmp_path, database_url, start_stack):
    def start(posture, fill):
        (folder := tmp_path / "data-0").mkdir()
        with closing(Database(database_url or folder / "identity.db")) as database, database.write() as tx:
            stored = FirstFormat(tx)
            stored.insert("environment", posture=posture)
            fill(stored)
            tx.commit()
        stack = start_stack(database_url=database_url, posture=posture)
        ask = stack.peer(ResolverServiceStub).ListAccountProblems
        stack.problems = lambda: ask(ListAccountProblemsRequest()).problems
        return stack

    return start


def added_without_an_invitation(stored):
    stored.organization("north")
    stored.organization("south")
    stored.user("made", by="operator")
    stored.member("made", "north", by="operator")
    stored.user("ada")
    stored.member("ada", "south", by="ada")
    stored.member("ada", "north", by="operator", role="admin")
    key = {"id": "key", "digest": credentials.digest(KEY), "prefix": "osk_", "name": "Stored"}
    stored.insert("api_keys", user_id="ada", organization_id="north", **key)


@pytest.mark.parametrize("remedy", ["invitation", "reset"])
def test_a_membership_that_an_unproved_account_was_given_is_suspended_until_a_remedy(upgraded, remedy):
    stack = upgraded("group", added_without_an_invitation)
    ada = stack.sign_in("ada@example.com")
    assert [each["id"] for each in ok(ada.get(f"{ORGANIZATION}/list"))] == ["south"]
    chosen = ada.post(f"{ORGANIZATION}/set-active", {"organizationId": "north"})
    refused(chosen, 403, "USER_IS_NOT_A_MEMBER_OF_THE_ORGANIZATION")
    assert not permissions(stack.client(KEY))["authenticated"]
    assert permissions(stack.sign_in("made@example.com"))["tenantId"] == "north"
    [problem] = stack.problems()
    assert "'ada@example.com' in 'north'" in problem

    if remedy == "invitation":
        accept(ada, invite(stack.sign_in("north@example.com"), "ada@example.com", role="admin"))
    else:
        ada = stack.sign_in(
            "ada@example.com", deployment.reset_password(stack.node.database("identity"), "ada@example.com")
        )
    activate(ada, "north")
    assert "org_admin" in permissions(ada)["positions"]
    assert permissions(stack.client(KEY))["authenticated"] == (remedy == "invitation")
    assert stack.problems() == []


def test_tenon_check_lists_it_and_makes_no_account(upgraded, database_url):
    stack = upgraded("group", added_without_an_invitation)
    place, secret = Place(stack.folder, database_url), stack.node.folder.secret_key()
    stack.close()
    before = place.contents()
    [problem] = place.run("check", status=1, OS_SECRET_KEY=secret)["problems"]
    assert ("'ada@example.com' in 'north'" in problem, place.contents()) == (True, before)


def test_two_forms_of_one_address_both_sign_in_and_one_is_listed(upgraded):
    def fill(stored):
        stored.organization("north")
        stored.organization("south")
        stored.user("alone", by="operator", email="zoe\u0308@example.com")
        for name, email in (("first", COMPOSED), ("second", DECOMPOSED)):
            stored.user(name, by="operator", email=email)
            stored.member(name, "north", by="operator")

    stack = upgraded("isolated", fill)
    addresses = ("zo\u00eb@example.com", "zoe\u0308@example.com", COMPOSED, DECOMPOSED)
    assert [permissions(stack.sign_in(each))["userId"] for each in addresses] == ["alone", "alone", "first", "second"]
    [problem] = stack.problems()
    assert "account second" in problem
    added = stack.operator.post(f"{ORGANIZATION}/add-member", {"userId": "second", "organizationId": "south"})
    refused(added, 403, "PERMISSION_DENIED")
    removal = {"memberIdOrEmail": DECOMPOSED, "organizationId": "north"}
    assert ok(stack.operator.post(f"{ORGANIZATION}/remove-member", removal))["member"]["userId"] == "second"
    assert stack.problems() == []


def test_without_a_wall_a_removed_members_grant_gives_nothing_and_is_listed(upgraded):
    def fill(stored):
        stored.organization("org_default")
        stored.user("gone", by="operator")
        item = {"type": "permission", "name": "admin_full_access", "incarnation": ""}
        stored.insert("grants", id="grant_left", user_id="gone", created_by="operator", **item)
        stored.insert("audit", action="member_removed", user_id="gone", organization_id="org_default", details="{}")

    stack = upgraded("single", fill)
    refused(
        stack.sign_in("gone@example.com").post(f"{ORGANIZATION}/add-member", {"userId": "gone"}),
        403,
        "PERMISSION_DENIED",
    )
    [problem] = stack.problems()
    assert "grant_left" in problem
    ok(stack.operator.delete("/data/sys_user_permission_set/grant_left"))
    assert stack.problems() == []


@pytest.mark.parametrize("remedy", ["accept", "take"])
def test_an_account_that_never_showed_its_invitations_id_is_listed_until_a_remedy(upgraded, remedy):
    def fill(stored):
        stored.organization("north")
        for name, status in (("ada", "pending"), ("bo", "accepted")):
            stored.user(name)
            terms = {"role": "member", "inviter_id": "north", "expires_at": clock.now() + 600_000, "status": status}
            stored.insert("invitations", id=name, organization_id="north", email=f"{name}@example.com", **terms)

    stack = upgraded("isolated", fill)
    [problem] = stack.problems()
    assert "'ada@example.com'" in problem
    if remedy == "accept":
        accept(stack.sign_in("ada@example.com"), "ada")
    else:
        ok(stack.operator.post("/auth/admin/create-user", {"email": "ada@example.com", "password": PASSWORD}))
    assert stack.problems() == []


def test_a_script_link_as_an_image_or_a_logo_is_listed_until_it_is_changed(upgraded):
    def fill(stored):
        stored.organization("north")
        stored.organization("south")
        for table, column in (("identity_users", "image"), ("identity_organizations", "logo")):
            for name, link in (("north", " JavaScript:alert(1)"), ("south", "data:image/png;base64,AA==")):
                stored.tx.execute(stored.schema.tables[table].update().filter_by(id=name).values({column: link}))

    stack = upgraded("isolated", fill)
    image, logo = stack.problems()
    assert ("'north@example.com'" in image, "'north'" in logo) == (True, True)
    owner = stack.sign_in("north@example.com")
    ok(owner.post("/auth/update-user", {"image": None}))
    ok(owner.post(f"{ORGANIZATION}/update", {"data": {"logo": "https://example.com/logo.png"}}))
    assert stack.problems() == []
