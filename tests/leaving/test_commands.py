"""An organization leaves through the command, with its files in S3."""

import json

from typer.testing import CliRunner

from tenon_cli.main import app
from tests.files.test_bucket import bucket, server  # noqa: F401
from tests.support.files import download
from tests.support.leaving import furnish, install_app
from tests.support.people import join, new_user


def test_it_is_suspended_exported_erased_and_imported_again(start_stack, bucket, tmp_path):  # noqa: F811
    install_app(stack := start_stack(posture="isolated", OS_STORAGE_URL=bucket.url))
    north, south, file = furnish(stack, "north"), furnish(stack, "south"), tmp_path / "north.org"
    settings = {
        "TENON_SERVER": stack.grpc_address,
        "TENON_TOKEN": stack.operator.token,
        "TENON_CONFIG_DIR": str(tmp_path),
    }

    def orgs(*arguments, status=0):
        result = CliRunner().invoke(app, ["orgs", *map(str, arguments), "--json"], env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    orgs("suspend", "north")
    assert [each["state"] for each in orgs("list")] == ["suspended", "active"]
    assert orgs("export", "north", file)["files"] == orgs("erase", "north", "--dry-run")["files"] == 2
    assert {each.stat().st_mode & 0o777 for each in (file, tmp_path / "north.org.key")} == {0o600}
    assert orgs("erase", "north", status=1)["error"]["code"] == "DESTRUCTIVE_CHANGE"
    orgs("erase", "north", "--yes")
    assert [key.partition("/")[0] for key in bucket()] == [south.id] * 2
    assert [each["slug"] for each in orgs("list")] == ["south"]
    made = orgs("import", file)
    assert sorted(made["newAccounts"]) == [north.member.email, north.owner.email]
    admin = join(stack, new_user(stack, "admin"), made["id"], "admin")
    assert download(admin, north.scan).content == b"north" * 999
