"""Exporting an organization, and importing it into another environment."""

import gzip

import pytest

from tenon_client.errors import Reason, TenonError
from tenon_identity.lifecycle import importing
from tenon_records.transfer.organizations import exporting, loading, matching
from tenon_store.tables import row_security
from tests.support import hooks, record_flows
from tests.support.backups import Place
from tests.support.files import download
from tests.support.items import problems
from tests.support.leaving import DEAL, add, furnish, install_app, python_client, suspend
from tests.support.people import activate, invited_member, join, new_organization, new_user
from tests.support.processes import eventually
from tests.support.records import column, define, query
from tests.support.stack import ok


@pytest.fixture
def source(start_stack, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "ROWS", 2)
    install_app(stack := start_stack(posture="isolated"))
    stack.north, stack.file = furnish(stack, "north"), tmp_path / "north.org"
    furnish(stack, "south")
    with python_client(stack) as tenon:
        stack.summary = tenon.organizations.export_to(stack.north.id, stack.file)
    return stack


def imported(stack, file, **options):
    with python_client(stack) as tenon:
        return tenon.organizations.import_from(file, **options)


def refusal(stack, file, **options):
    with pytest.raises(TenonError) as raised:
        imported(stack, file, **options)
    return raised.value


def deals(client):
    return ok(client.get("/data/deal"))["records"]


def token_of(stack):
    with stack.node.database("environment").read() as tx:
        row_security.admit_all(tx)
        [table] = [
            name
            for name in Place(stack.folder, stack.environment["OS_DATABASE_URL"]).contents()
            if name.startswith("deal_")
        ]
        row = tx.exec_driver_sql(f"SELECT * FROM {table}").mappings().one()
    [sealed] = [value for name, value in row.items() if name.startswith("token_")]
    return sealed and stack.node.cipher().unseal(sealed)


def test_it_arrives_whole_in_another_environment_and_back(source, start_stack, database_url, tmp_path):
    north, text = source.north, gzip.decompress(source.file.read_bytes())
    assert (source.summary.records, source.summary.files, source.summary.secrets) == (3, 2, 1)
    assert [each in text for each in (b"south", b"north-token", b"argon2", b"north-member")] == [False] * 3 + [True]
    target = start_stack(posture="group", database_url=database_url)
    define(target, "shifts_the_ids", {"name": "text"})
    install_app(target)
    hooks.hook(target, "refuses", "line", "beforeInsert", "throw new Error('ran')")
    record_flows.on_change(target, "fires", "line", "create")
    owner, member = new_user(target, "north-owner"), new_user(target, "north-member")

    made = imported(target, source.file)

    assert (made.slug, made.members, made.new_accounts, made.changed_ids) == ("north", 2, [], 0)
    owner, member = target.sign_in(owner.email), (activate(member, made.id), member)[1]
    [before], [after] = deals(north.owner), deals(owner)
    people = {"owner_id", "created_by", "updated_by", "helper"}
    assert {name for name in before if before[name] != after[name]} == people
    assert after["helper"] == member.id
    assert (column(member, "deal"), token_of(target)) == (["Éclair north"], "north-token")  # by grant, team and share
    assert ok(query(owner, "deal", search="eclair"))["total"] == 1
    assert download(member, after["scan"]["id"]).content == b"north" * 999
    attached = ok(owner.get("/data/sys_attachment"))["records"]
    assert [download(owner, each["file_id"]).content for each in attached] == [b"north"]
    with python_client(target) as tenon:
        again = tenon.organizations.export_to(made.id, tmp_path / "again")
    assert again == source.summary
    history = [ok(each.get(f"/data/deal/{after['id']}/history")) for each in (north.owner, owner)]
    assert str(history[0]).count("rste north") == str(history[1]).count("rste north") > 0
    assert column(owner, "sys_comment", "body") == column(owner, "sys_user_preference", "value") == ["north"]
    assert add(owner, "deal", name="next")["number"] == "D-003"
    [placed] = [each for each in ok(owner.get("/auth/organization/list-placements"))["placements"] if each["managerId"]]
    assert (placed["userId"], bool(placed["unitId"])) == (member.id, True)
    record_flows.settle(target)
    assert (record_flows.runs_of(owner, "fires"), problems(target)) == ([], [])
    assert imported(source, tmp_path / "again", slug="back").summary == again
    assert problems(source) == []


@pytest.mark.parametrize("remembered", [0, 100])
def test_taken_ids_are_changed_with_all_that_names_them(start_stack, tmp_path, monkeypatch, remembered):
    monkeypatch.setattr(matching, "_REMEMBERED", remembered)
    install_app(stack := start_stack(posture="group"))
    north = furnish(stack, "north")
    ok(suspend(stack, north.id))
    with python_client(stack) as tenon:
        tenon.organizations.export_to(north.id, tmp_path / "file")
    made = imported(stack, tmp_path / "file", slug="copy")
    activate(owner := north.owner, made.id)
    [deal] = deals(owner)
    assert (made.changed_ids, deal["tags"], column(owner, "line", "deal")) == (
        3,
        column(owner, "tag", "id"),
        [deal["id"]],
    )
    assert (deal["id"] != north.deal["id"], deal["scan"]["id"] != north.scan) == (True, True)
    assert (download(owner, deal["scan"]["id"]).content, problems(stack)) == (b"north" * 999, [])


def test_an_unproved_account_gets_nothing_and_a_new_one_has_no_password(source, start_stack):
    install_app(target := start_stack(posture="isolated"))
    new_organization(founder := new_user(target, "founder"), "elsewhere")
    squatter = invited_member(target, founder, "north-owner@example.com")
    made = imported(target, source.file, without_secrets=True)
    assert (made.new_accounts, made.awaiting_invitation) == (["north-member@example.com"], [squatter.email])
    assert squatter.post("/auth/organization/set-active", {"organizationId": made.id}).status_code == 403
    with pytest.raises(AssertionError, match="INVALID_EMAIL_OR_PASSWORD"):
        target.sign_in("north-member@example.com")
    assert (column(join(target, founder, made.id, "admin"), "deal"), token_of(target)) == (["Éclair north"], None)


def test_a_file_that_is_damaged_or_does_not_fit_leaves_nothing(source, start_stack, tmp_path):
    target, whole = start_stack(posture="isolated"), source.file.read_bytes()
    assert refusal(target, source.file).reason is Reason.DEPENDENCY_UNSATISFIED
    install_app(target)
    before, text, bad = Place(target.folder).contents(), gzip.decompress(whole), tmp_path / "bad"
    for data, cause in (
        (b"", "no organization's file"),
        (text, "no organization's file"),
        (whole[: len(whole) // 2], "cut short"),
        (gzip.compress(text[: text.rindex(b'{"line":"end"')]), "cut short"),
        (whole[:-8] + bytes(8), "does not decompress"),
        (gzip.compress(text.replace(b"Tokyo", b"Seoul")), "not as it was written"),
        (gzip.compress(text.replace(b"organization 1", b"organization 2")), "newer"),
        (whole, "key is missing"),
    ):
        bad.write_bytes(data)
        error = refusal(target, bad)
        assert (error.reason, cause in error.message) == (Reason.INVALID_REQUEST, True), error.message
    assert refusal(target, source.file, key="another").reason is Reason.INVALID_REQUEST
    assert Place(target.folder).contents() == before
    assert refusal(source, source.file).reason is Reason.RESOURCE_CONFLICT
    define(target, "deal", DEAL | {"amount": "text"}, sharingModel="private")
    assert "deal.amount" in refusal(target, source.file).message


@pytest.mark.parametrize("killed", [False, True])
def test_an_import_that_fails_or_is_killed_is_undone(source, start_stack, monkeypatch, killed):
    install_app(target := start_stack(posture="isolated"))
    with monkeypatch.context() as broken:
        broken.setattr(loading.Loader, "_events", lambda *_: 1 / 0)
        if killed:  # nobody is left to say that it has failed
            broken.setattr(importing, "LEASE_MILLISECONDS", 1_000)
            broken.setattr("tenon_identity.servicers.lifecycle.changing", None)
        assert refusal(target, source.file).reason is Reason.INTERNAL_ERROR
    eventually(
        lambda: (
            "north" not in str(Place(target.folder).contents())
            and not Place(target.folder).contents()["identity_organizations"]
        )
    )
    assert (imported(target, source.file).changed_ids, problems(target)) == (0, [])
