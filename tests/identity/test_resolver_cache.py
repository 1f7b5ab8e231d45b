"""A caller is kept only for as long as the database and the clock would give the same one."""

import sqlite3
from contextlib import closing

from tenon.identity.v1.resolver_pb2 import ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tests.support.people import grant, new_key, new_user
from tests.support.stack import ok


def resolved(stack, client):
    return stack.peer(ResolverServiceStub).Resolve(ResolveRequest(credential=client.token))


def test_a_commit_of_another_process_counts_on_the_next_call(start_stack):
    stack = start_stack()
    user = new_user(stack, "user")
    assert [resolved(stack, user).user_id for _ in range(2)] == [user.id] * 2
    with closing(sqlite3.connect(stack.folder / "identity.db", isolation_level=None)) as other:
        other.execute("DELETE FROM identity_sessions WHERE user_id = ?", [user.id])
    assert resolved(stack, user).user_id == ""


def test_an_unchanged_database_spares_the_query(start_stack, monkeypatch):
    stack = start_stack()
    first = resolved(stack, stack.operator)
    with monkeypatch.context() as patch:
        patch.setattr(stack.node.database("identity"), "fetch", None)
        assert resolved(stack, stack.operator) == first


def test_a_ban_ends_for_a_key_with_no_commit(time, walled, north):
    key = new_key(walled, north.member)
    ok(walled.operator.post("/auth/admin/ban-user", {"userId": north.member.id, "banExpiresIn": 60}))
    seen = []
    for seconds in (0, 59.999, 0.001, -0.001):
        time.passes(seconds)
        seen.append(resolved(walled, key).user_id)
    assert seen == ["", "", north.member.id, ""]


def test_what_a_granter_holds_ends_with_no_commit(time, walled, north):
    ok(grant(walled.operator, north.admin, "viewer_readonly", north.id, valid_until=time.iso_in(10)), 201)
    ok(grant(north.admin, north.member, "viewer_readonly", north.id), 201)
    seen = []
    for seconds in (0, 9.999, 0.001):
        time.passes(seconds)
        [delegation] = resolved(walled, north.member).grants.delegations
        seen.append("viewer_readonly" in [each.name for each in delegation.granter.permission_sets])
    assert seen == [True, True, False]
