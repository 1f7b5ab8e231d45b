import logging
import sqlite3

import pytest

from tenon.identity.v1.resolver_pb2 import RUNG_MEMBER, RUNG_PLATFORM_ADMIN, RUNG_TENANT_ADMIN, ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon_identity import tables
from tenon_store.queries import Query
from tests.support.people import ORGANIZATION, activate, grant, join, new_key, new_organization, new_user, permissions
from tests.support.stack import OPERATOR, PASSWORD, ok, refused


def resolve(stack, client):
    return stack.peer(ResolverServiceStub).Resolve(ResolveRequest(credential=client.token))


def test_an_anonymous_caller_has_a_posture_and_nothing_else(walled):
    assert [(field.name, value) for field, value in resolve(walled, walled.client()).ListFields()] == [
        ("posture", "isolated"),
        ("restore_stamp", "0"),
    ]


def test_no_grant_raises_the_rung(walled, north):
    for name in ("admin_full_access", "organization_admin"):
        ok(grant(walled.operator, north.member, name), 201)
    clients = (walled.operator, north.owner, north.admin, north.delegated_admin, north.member)
    rungs = [resolve(walled, client).rung for client in clients]
    assert rungs == [RUNG_PLATFORM_ADMIN, RUNG_TENANT_ADMIN, RUNG_TENANT_ADMIN, RUNG_MEMBER, RUNG_MEMBER]


def test_resolving_costs_one_query_and_another_to_keep_the_caller(walled, north, database_url, monkeypatch):
    ok(grant(walled.operator, north.member, "viewer_readonly", north.id), 201)
    key, database = new_key(walled, north.member), walled.node.database("identity")
    queries, run_raw = [], Query.run_raw
    monkeypatch.setattr(Query, "run_raw", lambda *given: queries.append(1) or run_raw(*given))
    monkeypatch.setattr(database, "_transaction", None)
    assert [resolve(walled, client).user_id for client in (north.member, key)] == [north.member.id] * 2
    assert len(queries) == (2 if database_url else 4)


@pytest.mark.parametrize("posture", ["group", "isolated"])
def test_a_removal_holds_on_the_next_call_and_joining_again_revives_nothing(start_stack, database_url, caplog, posture):
    stack = start_stack(database_url=database_url, posture=posture)
    owner, user = new_user(stack, "owner"), new_user(stack, "user")
    first, second = new_organization(owner, "first"), new_organization(owner, "second")
    second_key = new_key(stack, join(stack, user, second))
    first_key = new_key(stack, join(stack, user, first, "admin"))
    for organization_id in (first, second):
        ok(grant(stack.operator, user, "viewer_readonly", organization_id), 201)
    assert set(resolve(stack, user).organization_ids) == {first, second}
    assert resolve(stack, first_key).organization_ids == [first]

    ok(owner.post(f"{ORGANIZATION}/remove-member", {"organizationId": first, "memberIdOrEmail": user.email}))
    caller = resolve(stack, user)
    assert (caller.user_id, caller.tenant_id, caller.organization_ids, caller.rung) == (
        user.id,
        "",
        [second],
        RUNG_MEMBER,
    )
    assert f"Dropped the claim of session {caller.session_id} to organization {first}" in caplog.text
    assert permissions(user)["permissionSets"] == ["member_default"]
    assert ok(user.get("/auth/get-session"))["session"]["activeOrganizationId"] is None
    refused(first_key.get("/keys"), 401, "UNAUTHENTICATED")
    activate(user, second)
    assert all("viewer_readonly" in permissions(client)["permissionSets"] for client in (user, second_key))

    join(stack, user, first)
    assert (permissions(user)["tenantId"], permissions(user)["permissionSets"]) == (first, ["member_default"])
    refused(first_key.get("/keys"), 401, "UNAUTHENTICATED")


def test_without_a_wall_a_removed_member_keeps_the_tenant_and_loses_role_grants_and_keys(stack, operator):
    user = new_user(stack, "user")
    key = new_key(stack, user)
    ok(grant(operator, user, "viewer_readonly", "org_default"), 201)
    ok(operator.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": user.email}))
    held = permissions(user)
    assert (held["tenantId"], held["positions"], held["permissionSets"]) == (
        "org_default",
        ["everyone"],
        ["member_default"],
    )
    refused(key.get("/keys"), 401, "UNAUTHENTICATED")
    refused(user.post("/keys", {}), 403, "USER_IS_NOT_A_MEMBER_OF_THE_ORGANIZATION")


def test_an_outage_is_503_and_never_anonymous(stack, operator, monkeypatch):
    database = stack.node.database("identity")

    def refuse_to_connect():
        error = database._engine.dialect.loaded_dbapi.OperationalError("the database is away")
        error.sqlite_errorcode = sqlite3.SQLITE_CANTOPEN
        raise error

    monkeypatch.setattr(database._engine, "raw_connection", refuse_to_connect)
    database.close()
    for path in ("/auth/get-session", "/auth/me/permissions", "/keys", "/meta/object"):
        refused(operator.get(path), 503, "SERVICE_UNAVAILABLE")
    assert not stack.node.host.healthy("identity")

    monkeypatch.undo()
    assert permissions(operator)["authenticated"]
    assert stack.node.host.healthy("identity")


def test_no_password_token_or_key_is_stored_or_logged(start_stack, database_url, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.INFO, "sqlalchemy.engine")
    stack = start_stack(database_url=database_url, posture="isolated")
    new_organization(stack.operator, "home")
    user = join(stack, new_user(stack, "user"), "org_default")
    key = new_key(stack, user)
    ok(user.post("/auth/change-password", {"currentPassword": PASSWORD, "newPassword": "the next password"}))
    for email, password in ((OPERATOR, "a near miss"), ("a password in the wrong box", "x")):
        stack.client().post("/auth/sign-in/email", {"email": email, "password": password})
    ok(key.get("/keys"))

    with stack.node.database("identity").read() as tx:
        stored = repr([tuple(row) for table in tables.schema.sorted_tables for row in tx.execute(table.select())])
    assert (user.email in stored, "identity_sessions" in caplog.text) == (True, True)
    typed = (PASSWORD, "the next password", "a near miss", "a password in the wrong box")
    for secret in (*typed, user.token, stack.operator.token, key.token[12:]):
        assert secret not in stored + caplog.text
