import os

import pytest

from tenon_client import Client, errors

ANN, BOB = "ann@example.com", "bob@example.com"


def test_a_service_account_is_made_granted_audited_and_deleted(tenon, serve):
    serve(posture="isolated")
    tenon("orgs create north")
    assert "viewer_readonly" in tenon("grants available")
    assert tenon.json(f"orgs invite {ANN} --set viewer_readonly")["permissionSets"] == ["viewer_readonly"]
    account = tenon.json("service-accounts create sync")["id"]
    tenon(f"grants add {account} permission viewer_readonly")
    key = tenon.json("service-accounts create-key sync --days 1")
    with Client(os.environ["TENON_SERVER"], key["key"]) as program:
        assert program.whoami().permission_sets == ["viewer_readonly"]
        assert "sync" in tenon("keys list --all")
        tenon(f"keys revoke {key['id']} --yes")
        with pytest.raises(errors.UnauthenticatedError):
            program.keys.all()
    assert [each["userId"] for each in tenon.json("audit list --action key_revoked")] == [account]
    tenon("service-accounts delete sync --yes")
    assert tenon.json("service-accounts list") == []


def test_a_user_is_banned_and_removed(tenon, server):
    ann = tenon.json(f"users create {ANN}")
    tenon(f"users create {BOB}")
    with Client(os.environ["TENON_SERVER"]) as client:
        tenon(f"users ban {ANN} --reason abuse --days 1")
        with pytest.raises(errors.BannedUserError):
            client.sign_in(ANN, ann["password"])
        tenon(f"users unban {ANN}")
        client.sign_in(ANN, ann["password"])
    tenon.error(f"users remove {ANN} --yes", "VALIDATION_ERROR")
    [job] = tenon.json(f"users remove {ANN} --new-owner default:{BOB} --yes")["jobIds"].values()
    assert server.jobs.get(job).kind == "handover"
    assert ANN not in tenon("users list")
    assert server.jobs.get(tenon.json(f"orgs hand-over {ann['user']['id']} {BOB}")["jobId"]).kind == "handover"
