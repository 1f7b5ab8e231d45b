import json
import re
import sqlite3
import stat
import subprocess
from contextlib import closing

import pytest

from tenon_model.errors import BootError
from tenon_model.tenancy import Posture
from tenon_server.settings import Settings
from tests.support.processes import Deployment, tenon
from tests.support.stack import EXAMPLES, example


def serve(tmp_path, *arguments, **settings):
    return tenon("serve", "--data", tmp_path / "data", "--http-port", 0, "--grpc-port", 0, *arguments, **settings)


def test_a_first_start_shows_the_password_once_and_its_curl_lines_work_as_printed(tmp_path):
    with Deployment(tmp_path, ["--package", EXAMPLES / "library.json"]) as deployment:
        process = deployment.processes["all"]
        [password] = re.findall(r"shown only now: (\S+)", process.log.read_text())
        deployment.sign_in("operator@localhost", password)
        assert {stat.S_IMODE(path.stat().st_mode) for path in deployment.data.iterdir()} == {0o600}

        assert process.stop() == 0
        process.start()
        deployment.wait_until_ready()
        printed = process.log.read_text()
        assert password not in printed
        lines = [line for line in printed.splitlines() if line.startswith(("TOKEN=", "curl "))]
        script = "set -e; curl() { command curl --fail --silent --noproxy '*' \"$@\"; echo; }\n" + "\n".join(lines)
        answers = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout.splitlines()
        packages, definition, records = map(json.loads, answers)
        assert (packages["data"]["total"], definition["type"], len(records["records"])) == (1, "object", 2)

        second = tenon("serve", "--data", tmp_path / "other", "--http-port", deployment.http_port)
        assert (second.returncode, "--http-port" in second.stderr) == (1, True)

        with closing(sqlite3.connect(deployment.data / "environment.db", isolation_level=None)) as database:
            database.execute("CREATE TABLE stray_999 (id TEXT)")
        checked = tenon("check", "--data", deployment.data)
        assert (checked.returncode, checked.stdout) == (1, "Table stray_999 is not in the catalog.\n")


def test_a_bad_package_file_stops_the_boot_naming_the_file_and_each_problem(tmp_path):
    broken = example("library")
    broken["objects"][0]["fields"]["name"]["type"] = "nope"
    broken["objects"][1]["name"] = "Bad Name"
    (path := tmp_path / "broken.json").write_text(json.dumps(broken))
    failed = serve(tmp_path, "--package", path)
    assert failed.returncode == 1
    assert all(part in failed.stderr for part in ("broken.json", "objects[0].fields.name.type", "objects[1].name"))
    assert "Traceback" not in failed.stderr


def test_checking_where_there_is_no_environment_fails_and_makes_none(tmp_path):
    failed = tenon("check", "--data", tmp_path / "nothing")
    assert (failed.returncode, "no environment" in failed.stderr, list(tmp_path.iterdir())) == (1, True, [])


def test_a_service_on_its_own_names_the_settings_that_it_lacks(tmp_path):
    failed = serve(tmp_path, "metadata")
    assert failed.returncode == 1
    assert all(
        name in failed.stderr
        for name in ("OS_REGISTRY_ADDRESS", "OS_SERVICE_TOKEN", "OS_DATABASE_URL", "OS_SECRET_KEY")
    )


def test_settings_are_read_as_people_type_them(tmp_path):
    (key_file := tmp_path / "key").write_bytes(b"\xef\xbb\xbf" + b"k" * 32 + b"\r\n")
    settings = Settings.read(
        {
            "OS_TENANCY_POSTURE": " Multi ",
            "OS_PLATFORM_OWNER_EMAIL": "A@Example.com, b@example.com,",
            "OS_SECRET_KEY_FILE": str(key_file),
            "OS_DATABASE_URL": "",
        }
    )
    assert (settings.tenancy_posture, settings.operators) == (Posture.ISOLATED, ("a@example.com", "b@example.com"))
    assert (settings.secret_key, settings.database_url) == ("k" * 32, None)
    assert "kkk" not in repr(settings)


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ({"OS_TENANCY_POSTURE": "shared"}, "OS_TENANCY_POSTURE"),
        ({"OS_TENANCY_POSTURE": "group"}, "OS_PLATFORM_OWNER_EMAIL"),
        ({"OS_PLATFORM_OWNER_EMAIL": "a@example.com b@example.com"}, "commas"),
        ({"OS_SECRET_KEY": "hunter2"}, "32 characters"),
        ({"OS_DATABASE_URL": "mysql://user:hunter2@host/db"}, "postgresql://"),
        ({"OS_DATABASE_URL": "postgresql://user:hunter2@host:port/db"}, "OS_DATABASE_URL"),
        ({"OS_SECRET_KEY": "k" * 32, "OS_SECRET_KEY_FILE": "key"}, "both set"),
        ({"OS_SERVICE_TOKEN_FILE": "no-such-file"}, "no-such-file"),
    ],
)
def test_an_unusable_setting_stops_the_boot_without_showing_a_secret(environment, cause):
    with pytest.raises(BootError, match=cause) as failed:
        Settings.read(environment).operators  # noqa: B018
    assert "hunter2" not in str(failed.value)
