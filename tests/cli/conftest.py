import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tenon_cli.main import app
from tenon_client import Client

MANIFEST = "id: com.example.shop\nname: Shop\nversion: 1.0.0\ntype: app\nnamespace: shop\n"
ORDER = """\
name: shop_order
sharingModel: public_read_write
fields:
  name: {type: text}
  notes: {type: text, label: Notes}
"""


class Tenon:
    """The command, run in this process. Each call checks its exit code."""

    def __call__(self, line, status=0, stdin=None):
        result = CliRunner().invoke(app, shlex.split(line), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def json(self, line, status=0, stdin=None):
        """Fails if anything else is printed, on either stream."""
        return json.loads(self(f"{line} --json", status, stdin))

    def error(self, line, code, status=1, stdin=None):
        error = self.json(line, status, stdin)["error"]
        assert error["code"] == code, error
        return error


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """An empty working folder, and no login."""
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TENON_CONFIG_DIR", str(tmp_path / "config"))
    for name in ("TENON_SERVER", "TENON_TOKEN", "TENON_TLS", "TENON_CA_FILE", "NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def tenon():
    return Tenon()


@pytest.fixture
def write():
    def write(name, content):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture
def edit():
    def edit(name, old, new):
        text = Path(name).read_text()
        assert old in text
        Path(name).write_text(text.replace(old, new))

    return edit


@pytest.fixture
def shop(write):
    """The working folder holds a package with one object."""
    write("manifest.yaml", MANIFEST)
    write("objects/shop_order.yaml", ORDER)


@pytest.fixture
def serve(start_stack, monkeypatch):
    """Starts a server that the commands call as its operator, and gives a client of it."""
    clients = []

    def serve(**options):
        stack = start_stack(**options)
        monkeypatch.setenv("TENON_SERVER", stack.grpc_address)
        monkeypatch.setenv("TENON_TOKEN", stack.operator.token)
        clients.append(Client(stack.grpc_address, stack.operator.token))
        return clients[-1]

    yield serve
    for client in clients:
        client.close()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def live(server, shop, tenon):
    """The package is applied as revision 1, and has two records with notes."""
    tenon("apply")
    for name in "ab":
        server.records.create("shop_order", {"name": name, "notes": "same"})
    return server
