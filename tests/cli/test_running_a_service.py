"""What an operator, a customer's admin and its people do with the commands, each under a login of their own."""

import os

import pytest

from tenon_client import Client
from tests.support.processes import eventually
from tests.support.receivers import MailServer
from tests.support.sign_in import SITE, Inbox, code_of, mail_settings
from tests.support.stack import PASSWORD

ANN, BOB = "ann@example.com", "bob@example.com"


class Person:
    """Runs the command with a login of their own."""

    def __init__(self, tenon, folder, email):
        self._tenon, self._folder, self.email = tenon, folder / email, email

    def __call__(self, line, status=0, stdin=None):
        return self._run(self._tenon, line, status, stdin)

    def json(self, line, stdin=None):
        return self._run(self._tenon.json, line, 0, stdin)

    def error(self, line, code):
        return self._run(self._tenon.error, line, code)

    def log_in(self, *secrets, status=0):
        self(f"login --email {self.email}", status, "\n".join(secrets or [PASSWORD]))

    def _run(self, run, *arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("TENON_TOKEN")
            patch.setenv("TENON_CONFIG_DIR", str(self._folder))
            return run(*arguments)


@pytest.fixture
def inbox():
    with MailServer() as server:
        yield Inbox(server)


@pytest.fixture
def operator(serve, inbox):
    client = serve(posture="isolated", **mail_settings(inbox.server))
    client.items.save("object", "deal", {"sharingModel": "private", "fields": {"name": {"type": "text"}}})
    client.items.save("permission", "sales", {"objects": {"deal": {"allowRead": True, "allowCreate": True}}})
    return client


@pytest.fixture
def join(tenon, tmp_path, inbox):
    def join(email):
        person, link = Person(tenon, tmp_path, email), f"{SITE}/admin/join#{inbox.token(email, 'join')}"
        person("account sign-up Someone", stdin=f"{link}\n{PASSWORD}")
        person.log_in()
        person("account join", stdin=link)
        return person

    return join


@pytest.fixture
def ann(operator, tenon, join):
    """The owner of north, which the operator has left."""
    tenon("orgs create north --name 'North Ltd'")
    tenon(f"orgs invite {ANN} --role owner")
    owner = join(ANN)
    tenon("orgs leave north --yes")
    return owner


def test_invitations_are_listed_resent_cancelled_and_declined(ann, tenon, inbox, join):
    ann(f"orgs invite {BOB} --set sales")
    inbox.token(BOB, "join")
    ann(f"orgs invite {BOB} --resend")
    assert [(each["email"], each["permissionSets"]) for each in ann.json("orgs invitations")] == [(BOB, ["sales"])]
    bob = join(BOB)
    assert "sales" in bob.json("whoami")["permissionSets"]

    tenon("orgs invite cy@example.com --org north --set sales")
    assert [each["id"] for each in ann.json("orgs invitations")] == [""]
    ann("orgs cancel-invitation cy@example.com")
    assert ann.json("orgs invitations") == []
    assert sorted(each["status"] for each in ann.json("orgs invitations --all")) == ["accepted"] * 2 + ["canceled"] * 2

    tenon("orgs create south --name 'South Ltd'")
    tenon(f"orgs invite {BOB}")
    [received] = bob.json("account invitations")
    assert received["organizationName"] == "South Ltd"
    bob("account decline", stdin=received["id"])
    assert [each["status"] for each in tenon.json("orgs invitations --all")] == ["rejected"]


def test_a_person_recovers_and_protects_their_account(ann, tenon, inbox):
    ann(f"account forgot-password {ANN}")
    ann("account reset-password", stdin=f"{inbox.token(ANN, 'reset-password')}\nanother password")
    ann.error("whoami", "UNAUTHENTICATED")
    for _ in range(2):
        ann.log_in("another password")
    assert len(ann.json("account sessions")) == 2
    ann("account end-sessions")
    assert len(ann.json("account sessions")) == 1

    ann("account send-link --to anna@example.com")
    ann.email = ann.json("account verify", inbox.token("anna@example.com", "verify-email"))["email"]
    factor = ann.json("two-factor enable", "another password")
    ann("two-factor confirm", stdin=code_of(factor["totpUri"]))
    ann.log_in("another password", factor["backupCodes"][0])
    ann.log_in("another password", factor["backupCodes"][0], status=1)
    tenon("two-factor remove anna@example.com")
    ann.log_in("another password")


def test_a_service_account_goes_by_its_name_and_the_audit_log_names_people(ann, tenon):
    ann("service-accounts create sync")
    ann("grants add sync permission sales")
    assert ann("grants list").splitlines()[1].split()[:3] == ["sync", "permission", "sales"]
    assert ann.json("explain sync deal --operation read")[0]["allowed"]
    assert [each["email"] for each in ann.json("orgs chart")] == [ANN]
    key = ann.json("service-accounts create-key sync --name nightly")
    assert tenon("keys list --org north").splitlines()[1].split()[1::2] == ["nightly", "sync"]
    tenon(f"keys revoke {key['id']} --org north --yes")
    assert ann.json("keys list --all") == []
    [_, granted] = ann(f"audit list --action grant_created --actor {ANN}").splitlines()
    assert (granted.split()[3:5], "sales" in granted) == ([ANN, "sync"], True)
    assert "grant_created" in tenon("audit list")


def test_a_position_brings_the_sets_that_are_bound_to_it(operator, ann, tenon):
    operator.items.save("position", "seller", {"label": "Seller"})
    tenon("grants bind seller sales")
    ann(f"grants add {ANN} position seller")
    assert [(each["positionId"], each["permissionSetId"]) for each in ann.json("grants bindings")] == [
        ("seller", "sales")
    ]
    assert "sales" in ann.json("whoami")["permissionSets"]
    tenon("grants unbind seller sales")
    assert "sales" not in ann.json("whoami")["permissionSets"]
    tenon.error("grants unbind seller sales", "RESOURCE_NOT_FOUND")


def test_a_departure_is_explained_and_its_records_are_handed_over_by_address(ann, tenon, join):
    ann(f"orgs invite {BOB} --set sales")
    bob = join(BOB)
    with Client(os.environ["TENON_SERVER"]) as client:
        client.sign_in(BOB, PASSWORD)
        client.records.create("deal", {"name": "Big"})
    tenon.error(f"explain {BOB} deal", "VALIDATION_FAILED")
    tenon(f"users ban {BOB}")
    assert [line.split()[0] for line in tenon("users list").splitlines() if line.endswith("banned")] == [BOB]
    assert "banned" in ann.error(f"explain {BOB} deal", "RESOURCE_NOT_FOUND")["message"]
    tenon(f"users unban {BOB}")

    bob.log_in()
    ann(f"orgs remove {BOB} --yes")
    assert "no organization" in bob.error("query deal", "PERMISSION_DENIED")["message"]
    tenon("users create eve@example.com")
    refusals = [ann.error(f"orgs hand-over {name}@example.com {ANN}", "VALIDATION_ERROR") for name in ("eve", "zed")]
    assert refusals[0]["message"].replace("eve@", "zed@") == refusals[1]["message"]
    ann(f"orgs hand-over {BOB} {ANN}")
    eventually(lambda: [each["state"] for each in ann.json("jobs list")] == ["succeeded"], 20)
    assert [each["owner_id"] for each in ann.json("query deal")] == [ann.json("whoami")["user"]["id"]]


def test_an_export_is_audited_and_its_import_tells_what_is_left_to_do(ann, tenon):
    tenon("orgs suspend north")
    tenon("orgs export north missing/north.org", 2)
    tenon("orgs export north north.org")
    [entry] = tenon.json("audit list --action organization_exported --org north")
    assert entry["actorId"] == tenon.json("whoami")["user"]["id"]
    tenon("orgs erase north --yes")
    [imported, accounts] = tenon("orgs import north.org").splitlines()
    assert (imported.startswith("Imported north"), accounts.endswith("reset: 1.")) == (True, True)
