import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from typer.testing import CliRunner

from tenon_cli.main import app
from tenon_identity import deployment, tables
from tenon_model.errors import BootError
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID, Posture
from tenon_store import passwords
from tenon_store.database import Database
from tests.support.people import ORGANIZATION, new_key, new_organization, new_user, permissions
from tests.support.stack import OPERATOR, PASSWORD, ok, refused


def is_operator(client):
    return ok(client.get("/auth/get-session"))["user"]["isPlatformAdmin"]


def reset_password(stack, email, *options):
    return CliRunner().invoke(
        app, ["admin", "reset-password", email, "--data", str(stack.folder), *options], env=stack.environment
    )


def test_the_migrations_equal_the_models(database):
    deployment.prepare(database, Posture.SINGLE, [], None)
    with database.read() as tx:
        context = MigrationContext.configure(tx, opts={"version_table": "identity_version"})
        assert compare_metadata(context, tables.schema) == []


def test_replicas_that_start_together_show_one_password_for_each_operator(database_url, tmp_path):
    replicas = [Database(database_url or tmp_path / "shared.db") for _ in range(4)]
    with replicas[0].read():  # SQLite turns to WAL on its first connection
        pass
    with ThreadPoolExecutor(4) as pool:
        shown = list(pool.map(lambda each: deployment.prepare(each, Posture.SINGLE, ["a@x", "B@x"], None), replicas))
    assert sorted(email for passwords_ in shown for email in passwords_) == ["a@x", "b@x"]
    with replicas[0].read() as tx:
        hashes = {user.email: user.password_hash for user in tx.execute(tables.users.select())}
        assert [member.role for member in tx.execute(tables.members.select())] == ["owner", "owner"]
    assert all(passwords.verify_password(hashes[email], word) for each in shown for email, word in each.items())
    for replica in replicas:
        replica.close()


def test_a_boot_that_makes_no_account_hashes_nothing(database, monkeypatch):
    assert deployment.prepare(database, Posture.SINGLE, [OPERATOR], PASSWORD) == {}
    monkeypatch.setattr(passwords, "hasher", None)
    assert deployment.prepare(database, Posture.SINGLE, [OPERATOR], "another password") == {}


def test_a_short_first_password_stops_the_boot(database):
    with pytest.raises(BootError, match="OS_PLATFORM_OWNER_PASSWORD"):
        deployment.prepare(database, Posture.SINGLE, [OPERATOR], "short")


@pytest.mark.parametrize("lower", ["single", "group"])
def test_a_boot_may_not_lower_the_wall_over_several_organizations(walled, north, south, lower):
    with pytest.raises(BootError, match="OS_TENANCY_POSTURE=isolated"):
        walled.restart(OS_TENANCY_POSTURE=lower)
    walled.restart(OS_TENANCY_POSTURE="isolated")
    assert permissions(south.owner)["tenantId"] == south.id


def test_one_organization_keeps_its_id_and_members_under_every_posture(walled):
    founder = new_user(walled, "founder")
    assert new_organization(founder, "first") == DEFAULT_ORGANIZATION_ID
    for posture in ("single", "group"):
        walled.restart(OS_TENANCY_POSTURE=posture)
        members = ok(founder.get(f"{ORGANIZATION}/list-members"))["members"]
        assert [(each["user"]["email"], each["role"]) for each in members] == [
            (founder.email, "owner"),
            (OPERATOR, "owner"),
        ]
    assert new_organization(founder, "second") != DEFAULT_ORGANIZATION_ID


def test_an_account_that_is_no_longer_listed_is_no_operator(stack):
    assert is_operator(stack.operator)
    stack.restart(OS_PLATFORM_OWNER_EMAIL="next@example.com")
    assert not is_operator(stack.operator)
    assert is_operator(stack.sign_in("next@example.com"))


def test_a_listed_address_is_an_operator_only_once_the_deployment_has_claimed_it(stack, caplog):
    squatter = new_user(stack, "boss")
    key = new_key(stack, squatter)
    stack.restart(OS_PLATFORM_OWNER_EMAIL=f"{OPERATOR}, Boss@example.com")
    assert "tenon admin reset-password boss@example.com" in caplog.text
    assert not is_operator(squatter)
    assert deployment.open_operator_session(stack.node.database("identity"), squatter.email) is None

    result = reset_password(stack, "BOSS@example.com")
    assert result.exit_code == 0, result.output
    for ended in (squatter, key):
        refused(ended.get("/keys"), 401, "UNAUTHENTICATED")
    old = stack.client().post("/auth/sign-in/email", {"email": squatter.email, "password": PASSWORD})
    refused(old, 401, "INVALID_EMAIL_OR_PASSWORD")
    assert is_operator(stack.sign_in(squatter.email, result.stdout.split()[-1]))
    assert is_operator(stack.client(deployment.open_operator_session(stack.node.database("identity"), squatter.email)))


def test_resetting_a_password_lets_a_throttled_user_in(stack):
    for _ in range(6):
        answer = stack.client().post("/auth/sign-in/email", {"email": OPERATOR, "password": "wrong"})
    assert answer.status_code == 429
    assert is_operator(stack.sign_in(OPERATOR, reset_password(stack, OPERATOR).stdout.split()[-1]))


def test_resetting_the_password_of_no_account_says_so(stack):
    result = reset_password(stack, "nobody@example.com")
    assert (result.exit_code, "has no account" in result.stderr) == (1, True)


def test_resetting_a_password_in_the_wrong_folder_makes_no_database(tmp_path):
    result = CliRunner().invoke(app, ["admin", "reset-password", OPERATOR, "--data", str(tmp_path / "typo")])
    assert (result.exit_code, "--data" in result.stderr) == (1, True)
    assert not (tmp_path / "typo").exists()


def test_a_script_can_read_the_new_password(stack):
    password = json.loads(reset_password(stack, OPERATOR, "--json").stdout)["password"]
    assert is_operator(stack.sign_in(password=password))
