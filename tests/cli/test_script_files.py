import json
from pathlib import Path

import pytest

HOOK = "# Stamps orders\nobject: shop_order\nevents: [beforeInsert]\nbody:\n  capabilities: [log]\n"
SOURCE = "const text = `é\nb`;\nctx.input.notes = text;\n"
FLOW = """\
label: Tidy
type: autolaunched
nodes:
  - {id: start, type: start}
  - id: each
    type: loop
    config: {collection: "{rows}", body: {nodes: [{id: count, type: script}]}}
edges: [{id: e, source: start, target: each}]
"""


@pytest.fixture
def scripted(shop, write):
    write("hooks/stamp.yaml", HOOK)
    write("hooks/stamp.js", SOURCE)
    write("flows/tidy.yaml", FLOW)
    write("flows/tidy.count.js", "return 1;\n")


def packed(tenon, folder="."):
    tenon(f"pack {folder} --out .packed.json")
    return json.loads(Path(".packed.json").read_text())


def problems(tenon):
    issues = tenon.error("validate", "INVALID_METADATA")["details"]["issues"]
    return [(issue["file"], issue["line"]) for issue in issues]


@pytest.mark.parametrize("text", [SOURCE, "\ufeff" + SOURCE, SOURCE.replace("\n", "\r\n"), SOURCE.replace("\n", "\r")])
def test_a_file_beside_an_item_is_its_bodys_source(tenon, scripted, write, text):
    write("hooks/stamp.js", text)
    artifact = packed(tenon)
    assert artifact["hooks"][0]["body"] == {"language": "js", "capabilities": ["log"], "source": SOURCE}
    [node] = artifact["flows"][0]["nodes"][1]["config"]["body"]["nodes"]
    assert node["config"] == {"body": {"language": "js", "source": "return 1;\n"}}


def test_a_syntax_error_is_shown_at_its_line_of_its_file(tenon, scripted, write):
    write("hooks/stamp.js", "1;\r\n2;\r\nlet = = 3;\r\n")
    write("flows/tidy.count.js", "\n)")
    assert problems(tenon) == [("flows/tidy.count.js", 2), ("hooks/stamp.js", 3)]


@pytest.mark.parametrize("content", [SOURCE.encode("utf-16"), b"\n"], ids=["utf-16", "empty"])
def test_a_file_that_holds_no_script_is_refused(tenon, scripted, write, content):
    write("hooks/stamp.js", content)
    assert problems(tenon) == [("hooks/stamp.js", 1)]


def test_a_script_that_no_body_takes_is_reported(tenon, scripted, write):
    write("hooks/stmap.js", "1")
    write("hooks/stamp.yaml", HOOK + "  source: return\n")
    assert [warning["file"] for warning in tenon.json("validate")["warnings"]] == ["hooks/stamp.js", "hooks/stmap.js"]


def test_an_export_gives_scripts_their_files_and_changes_only_what_differs(tenon, server, scripted, write):
    tenon("apply")
    tenon("export com.example.shop .copy")
    assert Path(".copy/hooks/stamp.js").read_text() == SOURCE
    assert "source" not in Path(".copy/hooks/stamp.yaml").read_text()
    assert packed(tenon, ".copy")["flows"] == packed(tenon)["flows"]
    assert "No changes" in tenon("plan .copy")

    write("hooks/stamp.js", "return;")
    write("actions/extra.yaml", "label: Extra\n")
    write("actions/extra.js", "return;")
    details = tenon.error("export com.example.shop", "DESTRUCTIVE_CHANGE")["details"]
    assert (details["overwritten"], sorted(details["deleted"])) == (
        ["hooks/stamp.js"],
        ["actions/extra.js", "actions/extra.yaml"],
    )
    tenon("export com.example.shop --yes")
    assert (Path("hooks/stamp.yaml").read_text(), Path("hooks/stamp.js").read_text()) == (HOOK, SOURCE)


def test_a_source_that_a_file_would_change_stays_in_its_item(tenon, server, shop, write):
    write("hooks/stamp.yaml", HOOK + '  language: js\n  source: "1;\\r\\n2;"\n')
    tenon("apply")
    tenon("export com.example.shop .copy")
    assert [path.name for path in Path(".copy/hooks").iterdir()] == ["stamp.yaml"]
    assert "No changes" in tenon("plan .copy")
