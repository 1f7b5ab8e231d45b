"""The manual's commands work as written, and its tables and links are true."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tenon.api.v1.options_pb2 import ENVELOPE_AUTH, ENVELOPE_FLAT, ENVELOPE_WRAPPED
from tenon_gateway.routes import declared_routes
from tenon_model.errors import Reason
from tenon_rpc.services import SERVICES, address_variable
from tenon_server.settings import Settings
from tests.support.postgres import free_port
from tests.support.processes import Process, clean_environment

ROOT = Path(__file__).parents[2]


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def beside_make_run(tmp_path_factory):
    """Starts what `make run` starts, in a folder of its own and on free ports. Gives a way to run a script there."""
    folder, http_port, grpc_port = tmp_path_factory.mktemp("checkout"), free_port(), free_port()
    for name in (".venv", "examples"):
        (folder / name).symlink_to(ROOT / name)
    recipe = subprocess.run(
        ["make", "--dry-run", "--no-print-directory", "run", "ARGS="],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    _, *arguments = recipe.stdout.splitlines()[-1].split()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        server = Process(folder / "log", [*arguments, "--http-port", http_port, "--grpc-port", grpc_port], {})

    def run(script):
        script = script.replace(":3000", f":{http_port}").replace(":50051", f":{grpc_port}")
        environment = clean_environment(no_proxy="127.0.0.1", XDG_CONFIG_HOME=str(folder / "config"))
        done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    try:
        server.wait_until_ready()
        run.welcome = server.log.read_text()
        yield run
    finally:
        server.kill()


def test_the_readmes_commands(beside_make_run):
    make_run, trying, make_test = shell_blocks("README.md")
    assert (make_run, make_test) == ("make run\n", "make test\n")
    output = beside_make_run(trying)
    assert '"object":"library_book"' in output
    assert "com.example.library-fines" in output


def test_the_grpcurl_lines_of_the_manual_and_of_the_welcome(beside_make_run):
    if not shutil.which("grpcurl"):
        pytest.skip("grpcurl was not found")
    output = beside_make_run("\n".join(shell_blocks("docs/grpcurl.md")))
    expected = (
        "tenon.records.v1.QueryService",
        "SERVING",
        '"dry_run": true',
        '"extended_by"',
        '"package_ids"',
        '"loaded"',
        "NOT_OVERRIDABLE",
        '"operation": "install"',
    )
    assert [text for text in expected if text not in output] == []
    printed = [line for line in beside_make_run.welcome.splitlines() if line.startswith(("TOKEN=", "grpcurl "))]
    assert '"package_id": "com.example.library"' in beside_make_run("\n".join(printed))


def test_the_table_of_errors_is_the_codes():
    rows = re.findall(r"^\| `([A-Z_]+)` \| (\d+) \| `(\w+)` \|", (ROOT / "docs/errors.md").read_text(), re.MULTILINE)
    assert rows == [(reason.name, str(reason.http_status), reason.grpc_code) for reason in Reason]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_table_of_envelopes_is_the_routes(stack):
    rows = re.findall(r"^\| (.*`/.*) \| `\{", (ROOT / "docs/errors.md").read_text(), re.MULTILINE)
    shapes = zip(rows, (ENVELOPE_FLAT, ENVELOPE_AUTH, ENVELOPE_WRAPPED), strict=True)
    listed = {f"/api/v1{path}/": shape for row, shape in shapes for path in re.findall("`(.*?)`", row)}

    def documented(route):
        prefixes = [prefix for prefix in listed if f"{route.template}/".startswith(prefix)]
        return listed[max(prefixes, key=len)] if prefixes else ENVELOPE_WRAPPED

    assert [route.template for route in declared_routes(stack.node.public) if route.envelope != documented(route)] == []


def test_every_link_leads_somewhere_and_the_index_leads_to_every_page():
    def links(page):
        found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
        return {((page.parent / path).resolve() if path else page, anchor) for path, anchor in found}

    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    index, pages = ROOT / "docs/README.md", set((ROOT / "docs").glob("*.md"))
    broken = [
        (page.name, target.name, anchor)
        for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *pages)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
    assert pages - {target for target, _ in links(index)} == {index}


def test_the_table_of_settings_has_every_setting():
    names = {f"OS_{name.upper()}" for name in Settings.model_fields if name != "addresses"}
    listed = set(re.findall(r"`(OS_\w+)`", (ROOT / "docs/deployment.md").read_text().partition("## Settings")[2]))
    assert (names | set(map(address_variable, SERVICES))) - listed == set()
