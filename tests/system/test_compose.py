"""compose.yaml as it stands, with no setting of the user's."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import grpc
import psycopg
import pytest
import yaml
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tenon_rpc import contracts
from tests.support.compose import CONTAINERS, SERVING, Compose
from tests.support.image import ROOT
from tests.support.items import P, an_object, create_package, save
from tests.support.stack import ok, refused


def find_compose():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True).returncode == 0:
            return command
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop("Docker Compose was not found. On Debian: apt-get install docker-compose")


@pytest.mark.parametrize("shell", [{}, {"TENON_PORT": "3000-3009", "OS_TENANCY_POSTURE": "group"}])
def test_compose_accepts_the_file_and_publishes_ports_on_loopback_only(tmp_path, shell):
    (no_settings := tmp_path / ".env").touch()
    profiles = ["--profile", "jaeger", "--profile", "tools"]
    command = [*find_compose(), "--env-file", no_settings, "--file", "compose.yaml", *profiles, "config"]
    environment = {name: os.environ[name] for name in ("PATH", "HOME")} | shell
    resolved = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert (resolved.returncode, resolved.stderr) == (0, "")
    services = yaml.safe_load(resolved.stdout)["services"]
    assert services.keys() == {*SERVING, "secrets", "postgres", "databases", "jaeger", "tools"}
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] if isinstance(port, dict) else port.partition(":")[0] for port in ports} == {"127.0.0.1"}
    assert services["identity"]["environment"]["OS_TENANCY_POSTURE"] == shell.get("OS_TENANCY_POSTURE")


def test_one_build_serves_every_container_of_tenons_and_each_has_a_temporary_folder():
    own = {name: CONTAINERS[name] for name in (*SERVING, "secrets", "tools")}
    assert [name for name, container in CONTAINERS.items() if "build" in container] == ["secrets"]
    assert {(each["image"], each["pull_policy"]) for each in own.values()} == {(own["secrets"]["image"], "never")}
    assert [name for name, each in own.items() if each["read_only"] and "/tmp" not in each.get("tmpfs", ())] == []


def test_it_comes_up_with_no_edits(tmp_path, program):
    with Compose(tmp_path, program, forked=False) as compose:
        first = compose.sign_in("operator@localhost", compose.secret("identity", "/run/secrets/first-password"))
        refused(first.get("/packages"), 403, "PASSWORD_EXPIRED")
        operator = compose.sign_in_as_operator()
        create_package(operator, P)
        save(operator, "object", an_object("gadget"), P)
        assert ok(operator.get("/data/gadget"))["records"] == []
        assert compose.run("metadata", "check").returncode == 0

        assert all(compose.is_healthy(name) for name in SERVING)
        for name, address in compose.addresses.items():
            with grpc.insecure_channel(address) as channel:
                listed = ProtoReflectionDescriptorDatabase(channel).get_services()
            assert {service.full_name for service in contracts.descriptors(name)} < set(listed)

        secrets = check_secrets(compose)
        check_roles(compose, secrets)

        assert {compose.replicas[name][0].stop() for name in reversed(SERVING)} == {0}
        assert not any(compose.is_healthy(name) for name in ("gateway", "identity"))
        logs = "".join(compose.replicas[name][0].log.read_text() for name in SERVING)
        assert not any(secret in logs for secret in (*secrets.values(), operator.token))


def test_every_up_makes_the_roles_and_databases_that_are_missing_and_keeps_the_rest(tmp_path):
    with closing(Compose(tmp_path, Path(sys.executable).with_name("tenon"))) as compose:
        compose.prepare()
        admin, secrets = compose.postgres.admin, compose.secrets_of("postgres")
        admin("CREATE TABLE kept AS SELECT 1", "identity")
        for statement in ("DROP DATABASE marketplace", "DROP DATABASE environment", "DROP ROLE environment"):
            admin(statement)

        (password := tmp_path / "volumes" / "postgres-secrets" / "environment-password").unlink()
        assert compose.make_databases().returncode != 0
        assert admin("SELECT 1 FROM pg_roles WHERE rolname = 'environment'") == []

        password.write_text(secrets["environment-password"])
        assert compose.make_databases().returncode == 0
        check_roles(compose, secrets)
        assert admin("SELECT * FROM kept", "identity") == [(1,)]
        for role in ("marketplace", "environment"):
            login = {"host": "127.0.0.1", "port": compose.postgres.port, "password": secrets[f"{role}-password"]}
            psycopg.connect(**login, user=role, dbname=role).close()


def check_secrets(compose):
    held = {name: compose.secrets_of(name) for name in (*SERVING, "postgres")}
    for name in SERVING:
        named = {path.rpartition("/")[2] for key, path in compose.settings(name).items() if key.endswith("_FILE")}
        assert held[name].keys() == named
    assert held["gateway"] == {}
    assert all(name.endswith("-password") and name != "first-password" for name in held["postgres"])
    secrets = {name: secret for each in held.values() for name, secret in each.items()}
    assert len(set(secrets.values())) == len(secrets) == 9

    assert compose.run("secrets", *CONTAINERS["secrets"]["command"]).returncode == 0
    assert {name: compose.secrets_of(name) for name in held} == held
    return secrets


def check_roles(compose, secrets):
    names = ["automation", "environment", "identity", "marketplace"]
    ordinary = "NOT (rolsuper OR rolbypassrls OR rolcreaterole OR rolcreatedb OR rolreplication)"
    roles = compose.postgres.admin(f"SELECT rolname FROM pg_roles WHERE rolcanlogin AND {ordinary} ORDER BY 1")
    assert roles == [(name,) for name in names]
    for role in names:
        login = {"host": "127.0.0.1", "port": compose.postgres.port, "password": secrets[f"{role}-password"]}
        for database in {*names, "postgres"} - {role}:
            with pytest.raises(psycopg.OperationalError, match="permission denied"):
                psycopg.connect(**login, user=role, dbname=database)
