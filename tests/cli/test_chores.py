import os

import pytest

from tenon_client import Client, errors

ANN = "ann@example.com"


def test_the_operator_sets_up_a_tenant_by_addresses_and_slugs(tenon, serve):
    serve(posture="isolated")
    password = tenon.json(f"users create {ANN}")["password"]
    assert ANN in tenon("users list")
    north = tenon.json("orgs create north")["id"]
    tenon("orgs create south")
    tenon.error(f"orgs add {ANN} --org west", "RESOURCE_NOT_FOUND")
    tenon("orgs add Ann@Example.com --org north")
    tenon(f"orgs set-role {ANN} admin --org north")
    assert [each["role"] for each in tenon.json("orgs members --org north")] == ["owner", "admin"]

    with Client(os.environ["TENON_SERVER"]) as ann:
        ann.sign_in(ANN, password)
        tenon("orgs use north")
        assert tenon.json(f"grants add {ANN} permission viewer_readonly --days 1")["organizationId"] == north
        tenon(f"grants add {ANN} permission viewer_readonly --everywhere")
        assert [each["validUntil"] is None for each in tenon.json(f"grants list {ANN}")] == [False, True]
        assert "They hold it everywhere" in tenon(f"grants remove {ANN} permission viewer_readonly")
        assert "viewer_readonly" in ann.whoami().permission_sets
        tenon(f"grants remove {ANN} permission viewer_readonly --everywhere")
        assert "viewer_readonly" not in ann.whoami().permission_sets

        tenon.error(f"orgs remove {ANN}", "DESTRUCTIVE_CHANGE")
        tenon(f"orgs remove {ANN} --yes")
        assert ann.whoami().organization_id is None


def test_a_position_is_granted_and_listed(tenon, server):
    server.items.save("position", "clerk", {"label": "Clerk"})
    assert "long enough" not in tenon(f"users create {ANN} --set-password", stdin="long enough\n")
    tenon(f"grants add {ANN} position clerk")
    assert tenon("grants list").splitlines()[1].split()[:3] == [ANN, "position", "clerk"]
    tenon(f"grants remove {ANN} position clerk")
    assert tenon.json("grants list") == []


def test_a_member_sees_only_their_own_organization(tenon, serve, monkeypatch):
    serve(posture="isolated")
    password = tenon.json(f"users create {ANN} --keep-password")["password"]
    with Client(os.environ["TENON_SERVER"]) as ann:
        monkeypatch.setenv("TENON_TOKEN", ann.sign_in(ANN, password))
    tenon("orgs create north")
    assert [each["email"] for each in tenon.json("users list")] == [ANN]
    assert [each["slug"] for each in tenon.json("orgs list")] == ["north"]


def test_the_operator_sets_a_quota_and_sees_the_use(tenon, serve):
    serve(posture="isolated")
    tenon("orgs create north")
    tenon("orgs set-quota north 5GB")
    assert [(each["slug"], each["quotaBytes"]) for each in tenon.json("orgs usage --all")] == [("north", 5 * 2**30)]
    assert tenon("orgs usage").splitlines()[1].split() == ["north", "0", f"{5 * 2**30:,}", "0", f"{50 * 2**30:,}"]
    assert tenon.json("orgs recount") == {"corrected": 0}
    tenon("orgs set-quota north none")
    assert [(each["usedBytes"], each["quotaBytes"]) for each in tenon.json("orgs usage")] == [(0, None)]


def test_a_new_user_is_told_to_change_their_password_and_then_works(tenon, server, monkeypatch):
    password = tenon.json(f"users create {ANN}")["password"]
    monkeypatch.delenv("TENON_TOKEN")
    assert "tenon password" in tenon(f"login --email {ANN}", stdin=f"{password}\n")
    assert tenon.json("whoami")["mustChangePassword"]
    tenon.error("keys list", "PASSWORD_EXPIRED")
    tenon("password", stdin=f"{password}\none of her own\n")
    assert tenon.json("keys list") == []


def test_a_key_is_shown_once_and_works_until_it_is_revoked(tenon, server):
    key = tenon.json("keys create ci --days 30")["key"]
    assert key not in tenon("keys list") + tenon("keys list --json")
    with Client(os.environ["TENON_SERVER"], key) as client:
        assert client.whoami().by_api_key
        tenon("keys revoke ci --yes")
        with pytest.raises(errors.UnauthenticatedError):
            client.whoami()
