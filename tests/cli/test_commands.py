import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from tenon_cli.main import app
from tests.support.stack import EXAMPLES

LIBRARY, FINES, SHOP = "com.example.library", "com.example.library-fines", "com.example.shop"
ORDER = "objects/shop_order.yaml"


def test_a_release_is_published_found_and_installed_with_its_dependency(tenon, server):
    assert "Would publish" in tenon(f"publish {EXAMPLES}/library.json --dry-run")
    assert tenon.json("search") == []
    for name in ("library", "library-fines"):
        tenon(f"publish {EXAMPLES / name}.json")
    assert [each["packageId"] for each in tenon.json("search late returns")] == [FINES]
    tenon.error(f"upgrade {FINES}", "RESOURCE_NOT_FOUND")
    tenon(f"install {FINES} --dry-run")
    assert server.packages.installed() == {}
    tenon(f"install {FINES}@^1 --no-sample-data")
    assert server.packages.installed() == {LIBRARY: "1.1.0", FINES: "1.1.0"}
    assert tenon.json("query library_book") == []
    tenon.error(f"uninstall {LIBRARY} --yes", "DELETE_RESTRICTED")
    tenon(f"disable {FINES}")
    assert "disabled" in tenon("get packages")
    tenon(f"enable {FINES}")
    tenon.error(f"uninstall {FINES}", "DESTRUCTIVE_CHANGE")
    tenon(f"uninstall {FINES} --yes")
    assert [each["manifest"]["id"] for each in tenon.json("get packages")] == [LIBRARY]


def test_an_upgrade_takes_the_newest_release_and_a_downgrade_needs_force(tenon, server, shop, edit):
    for old, new in (("1.0.0", "1.0.0"), ("1.0.0", "1.1.0"), ("1.1.0", "1.2.0")):
        edit("manifest.yaml", old, new)
        tenon("publish")
    tenon.error(f"yank {SHOP} 1.2.0", "DESTRUCTIVE_CHANGE")
    tenon(f"yank {SHOP} 1.2.0 --yes")
    assert "1.2.0 (yanked)" in tenon(f"releases {SHOP}")
    tenon(f"install {SHOP}@1.0.0")
    assert '"1.0.0" -> "1.1.0"' in tenon(f"upgrade {SHOP}")
    tenon.error(f"upgrade {SHOP}@1.0.0", "MANIFEST_CONFLICT")
    tenon(f"upgrade {SHOP}@1.0.0 --force")
    assert server.packages.installed() == {SHOP: "1.0.0"}


def test_the_past_can_be_listed_compared_and_read(tenon, live, edit):
    edit(ORDER, "label: Notes", "label: Remarks")
    tenon("apply -m Relabel")
    assert re.search(r"^2 .* operator@example.com +apply +object shop_order +Relabel$", tenon("log"), re.MULTILINE)
    assert [each["revision"] for each in tenon.json(f"log {SHOP} -n 1")] == [2]
    for line in ("diff 2", "diff object shop_order"):
        assert '~ fields.notes.label: "Notes" -> "Remarks"' in tenon(line)
    assert "label: Notes" in tenon("get object shop_order --revision 1")
    assert [json.loads(line)["revision"] for line in tenon("watch --after 0 -n 2 --json").splitlines()] == [1, 2]
    tenon.error("revert 9", "COMMIT_NOT_FOUND")
    tenon.error("log com.example.nothing", "RESOURCE_NOT_FOUND")


def test_purge_destroys_only_what_is_named_and_only_with_consent(tenon, live, edit):
    edit(ORDER, "  name: {type: text}\n  notes:", "  other:")
    tenon("apply --yes")
    tenon.error("purge", "USAGE", 2)
    tenon.error("purge shop_order.nothing --yes", "RESOURCE_NOT_FOUND")
    tenon.error("purge --all", "DESTRUCTIVE_CHANGE")
    tenon("purge shop_order.notes --yes")
    assert [(each["field"], each["rows"]) for each in tenon.json("get retired")] == [("name", 2)]


def test_query_filters_sorts_and_says_when_there_is_more(tenon, live):
    assert tenon("query shop_order --fields name --sort -name -n 1").splitlines() == [
        "NAME",
        "b",
        "There are more than 1. --limit 0 shows all.",
    ]
    assert [each["name"] for each in tenon.json("""query shop_order --where '{"name": "a"}'""")] == ["a"]


def test_a_graph_draws_a_circle_once(tenon, server, shop, write, edit):
    edit(ORDER, "fields:", "fields:\n  buyer: {type: lookup, reference: shop_buyer}")
    write("objects/shop_buyer.yaml", "sharingModel: private\nfields: {last: {type: lookup, reference: shop_order}}")
    tenon("apply")
    for name in ("library", "library-fines"):
        tenon(f"install {EXAMPLES / name}.json")
    assert tenon(f"graph objects -p {SHOP}").splitlines() == [
        "shop_buyer",
        "└── last → shop_order",
        "    └── buyer → shop_buyer (see above)",
    ]
    assert tenon.json("graph")["edges"] == [{"source": FINES, "target": LIBRARY, "label": "^1.0.0"}]
    assert '  n0 -->|"#94;1.0.0"| n1' in tenon(f"graph -p {FINES} --mermaid").splitlines()


def test_users_text_stays_text(tenon, live, edit):
    text = '\x1b[2J\x9b\u202e\r\n[red]x[/] "]<img src=x>`*a*`'
    edit(ORDER, "fields:", f"label: {json.dumps(text)}\nfields:")
    live.records.create("shop_order", {"name": text})
    output = tenon("plan") + tenon("apply -m '\x1b]0;title\x07'")
    for line in ("log", "diff 2", "get objects", "get object shop_order", "graph objects", "query shop_order"):
        output += tenon(line) + tenon(f"{line} --json")
    output += tenon("get '\x1b[2J'", 1) + tenon("validate '\x1b[2J'", 1)
    assert "[red]x[/]" in output
    assert not re.search("[\x1b\x07\x9b\u202e\r]", output)
    [_, node] = tenon("graph objects --mermaid").splitlines()
    assert re.fullmatch(r'  n0\["(#\d+;|[\w ])+<br>shop_order"\]', node)


def test_each_kind_of_failure_has_its_exit_code_and_its_json(tenon, shop, write, monkeypatch):
    tenon.error("validate --nothing", "USAGE", 2)
    tenon.error("validate nowhere", "RESOURCE_NOT_FOUND")
    write("file", "")
    tenon.error("pack --out file/x.json", "FILE_ERROR")
    tenon.error("check", "BOOT_FAILED")
    tenon.error("whoami", "UNAUTHENTICATED")
    tenon.error(f"log -n {2**70}", "USAGE", 2)


def leaves(command, path=()):
    for name, inner in getattr(command, "commands", {}).items():
        yield from leaves(inner, (*path, name)) if hasattr(inner, "commands") else [((*path, name), inner)]


@pytest.fixture(scope="module")
def commands():
    return dict(leaves(typer.main.get_command(app)))


def test_every_command_that_answers_takes_json_and_is_in_the_manual(commands):
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    assert [path for path in commands if f"`{path[0]}`" not in manual] == []
    lacking = {
        path[0] for path, command in commands.items() if not any("--json" in each.opts for each in command.params)
    }
    assert lacking == {"serve"}


def test_the_usual_flags_work(tenon):
    assert tenon("--version") == f"tenon {version('tenon')}\n"
    assert tenon("users create -h") == tenon("users create --help")


def test_a_hint_is_a_command_that_works_from_here(tenon, server):
    for line in ("init com.example.chores 'my app'", "plan 'my app' --out 'my plan'"):
        tenon(re.findall("`tenon (.*)`", tenon(line))[-1])
    assert server.history.revision() == 1


@pytest.mark.parametrize("command", [[], ["plan"], ["users", "create"]])
def test_help_loads_nothing_heavy(command):
    arguments = [*command, "--help"]
    script = f"import sys; from tenon_cli.main import app; app({arguments}, standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "tenon_cli.commands.authoring" in loaded
    assert {"grpc", "pydantic", "sqlalchemy", "ruamel.yaml", "tenon_client"}.isdisjoint(loaded)
