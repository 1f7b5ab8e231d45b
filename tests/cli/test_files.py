import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tenon_cli.source import yamltext
from tenon_model import jsontext, limits
from tests.support.stack import EXAMPLES, example

pytestmark = pytest.mark.usefixtures("shop")
ORDER = "objects/shop_order.yaml"


def packed(tenon):
    return json.loads(tenon("pack --out -"))


def problems(tenon, path="."):
    issues = tenon.error(f"validate {path}", "INVALID_METADATA")["details"]["issues"]
    return [(issue["file"], issue["line"], issue["message"]) for issue in issues]


def test_a_byte_order_mark_crlf_and_another_suffix_change_nothing(tenon, write):
    text = Path(ORDER).read_text() + "description: |\n  Één\n  two\n"
    write(ORDER, text)
    clean = packed(tenon)
    assert clean["objects"][0]["description"] == "Één\ntwo\n"
    Path(ORDER).unlink()
    write("objects/deeper/shop_order.YML", "\ufeff---\r\n" + text.replace("\n", "\r\n") + "---\r\n")
    assert packed(tenon) == clean


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("[no, on, Yes, off, y]", ["no", "on", "Yes", "off", "y"]),
        ("[2024-03-01, 2024-03-01T10:00:00Z, 12:30]", ["2024-03-01", "2024-03-01T10:00:00Z", "12:30"]),
        (
            "[true, False, ~, 0, -3, .5, 1e3, 363228830310334464]",
            [True, False, None, 0, -3, 0.5, 1000.0, 363228830310334464],
        ),
        ("{404: a, true: b, 2024-03-01: c, no: d}", {"404": "a", "true": "b", "2024-03-01": "c", "no": "d"}),
        ("[&a {x: 1, y: 2}, *a, {y: 3, <<: *a}]", [{"x": 1, "y": 2}, {"x": 1, "y": 2}, {"x": 1, "y": 3}]),
        ('["\\ud83d\\ude00", !!str 007]', ["😀", "007"]),
    ],
)
def test_yaml_means_what_its_author_meant(tenon, write, written, meant):
    write("extras.yaml", f"value: {written}\n")
    assert packed(tenon)["value"] == meant


BOMB = "a: &a0 [xxxxxxxx]\n" + "".join(f"k{n}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("x.yaml", "a: 1\nb: 2\na: 3\n", 3, "'a' appears twice, first on line 1"),
        ("x.yaml", "1: a\n'1': b\n", 2, "appears twice"),
        ("x.yaml", "a: 1\nzip: 01234\n", 2, "put it in quotes"),
        ("x.yaml", "phone: +4712345678\n", 1, "put it in quotes"),
        ("x.yaml", "a: 0.1234567890123456789012\n", 1, "exactly"),
        ("x.yaml", "a: {{name}}\n", 1, "a key must be text"),
        ("x.yaml", "a:\n\tb: 1\n", 2, "tabs"),
        ("x.yaml", "a:\xa0b\nc: d\n", 1, "no-break space"),
        ("x.yaml", "a:\n\xa0\xa0b: 1\n", 2, "no-break space"),
        ("x.yaml", "a: 1\n---\nb: 2\n", 3, "second document"),
        ("x.yaml", "a: !!python/name:os.getcwd\n", 1, "no YAML tags"),
        ("x.yaml", "a: &a [*a]\n", 1, "alias of itself"),
        ("x.yaml", BOMB, 8, "32 MB"),
        ("x.yaml", "a: " + "[" * 5000, 1, f"{limits.NESTING} levels"),
        ("x.yaml", "a: 1\nb: \x00\n", 2, "control character"),
        ("x.yaml", "%YAML 1.9\n---\na: 1\n", 1, "YAML"),
        ("x.yaml", "# nothing\n", 1, "holds nothing"),
        ("x.yaml", "- a\n", 1, "holds a list"),
        ("x.yaml", "a: 1".encode("utf-16"), 1, "Save it as UTF-8"),
        ("x.json", '{"a": {"b": 1,\n"c": 2,\n"b": 3}}', 3, "'b' appears twice"),
        ("x.json", '{\n"a": 1,\n}', 3, "comma after the last entry"),
        ("x.json", '{\n// why\n"a": 1}', 2, "no comments"),
        ("x.json", '{"a": [1,\nNaN]}', 2, "NaN"),
        ("x.json", "", 1, "empty"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_line_and_the_cause(tenon, write, name, content, line, cause):
    write(f"views/{name}", content)
    [(file, found_line, message)] = problems(tenon)
    assert (file, found_line) == (f"views/{name}", line)
    assert cause in message


@pytest.mark.parametrize(
    "value", ["*hunter2", "!hunter2", "!hunter2!x y", "hunter2: x", "hunter2\n  password: hunter2"]
)
def test_a_problem_in_a_secret_does_not_show_it(tenon, write, value):
    write("datasources/warehouse.yaml", f"driver: postgres\nconfig:\n  password: {value}\n")
    assert "hunter2" not in tenon("validate", 1)


def test_every_problem_is_reported_in_one_run(tenon, write, edit):
    edit("manifest.yaml", "1.0.0", "1.0")
    write("objects/broken.yaml", "name: shop_broken\nlabel: 5\n")
    write("objects/shop_unread.yaml", "a: [")
    write("objects/twin.yaml", Path(ORDER).read_text())
    lookups = {name: {"type": "lookup", "reference": f"shop_{name}"} for name in ("broken", "unread", "missing")}
    write("objects/shop_link.json", json.dumps({"sharingModel": "private", "fields": lookups}, indent="\t"))
    write("views/orders.yaml", "object: shop_order\nlist:\n  type: grid\n  columns:\n    - name\n    - total\n")
    found = {(file, line): message for file, line, message in problems(tenon)}
    assert "three whole numbers" in found.pop(("manifest.yaml", 3))
    assert found.pop(("objects/broken.yaml", 2)) == "must be text. Put it in quotes."
    assert "not valid YAML" in found.pop(("objects/shop_unread.yaml", 1))
    assert ORDER in found.pop(("objects/twin.yaml", 1))
    assert found.pop(("objects/shop_link.json", 14)) == "there is no object 'shop_missing'"
    assert found.pop(("views/orders.yaml", 6)) == "there is no field 'shop_order.total'"
    assert {file for file, _ in found} <= {"objects/broken.yaml"}


def test_more_problems_than_an_error_can_carry_are_all_listed(tenon, write):
    write(ORDER, "sharingModel: private\nfields:\n" + "".join(f"  f{n}: {{type: nope}}\n" for n in range(250)))
    assert [line for _, line, _ in problems(tenon)] == list(range(3, 253))


def test_what_a_dependency_may_hold_is_left_to_the_server(tenon, write):
    fines = example("library-fines")
    write("fines.json", json.dumps(fines))
    assert "is valid" in tenon("validate fines.json")
    fines["views"][0]["list"]["columns"][0]["field"] = "nope"
    write("fines.json", text := json.dumps(fines, indent=2))
    line = 1 + text[: text.index('"nope"')].count("\n")
    assert problems(tenon, "fines.json") == [("fines.json", line, "there is no field 'fines_fine.nope'")]
    assert "is valid" in tenon(f"validate {EXAMPLES / 'library.json'}")


def test_a_file_that_may_be_a_lost_item_is_reported_and_others_are_let_be(tenon, write):
    for name in ("README.md", "docs/README.md", "objects/.DS_Store", "objects/a.yaml~", ".github/objects/x.yaml"):
        write(name, "x")
    write("compose.yaml", "name: shop\nservices: {}\n")
    write("package.json", '{"name": "shop"}')
    tenon("pack")
    assert tenon.json("validate")["warnings"] == []
    write("objects/lead.yaml.txt", "x")
    assert "objects/lead.yaml.txt:1: warning" in tenon("validate")
    write("lead.yaml", "fields: {}\n")
    write("objetcs/lead.yaml", "name: x\n")
    [(first, _, _), (second, _, message)] = problems(tenon)
    assert (first, second) == ("lead.yaml", "objetcs/lead.yaml")
    assert "Did you mean objects/" in message


def test_pack_leaves_secrets_out_and_overwrites_no_other_file(tenon, write):
    write("datasources/warehouse.yaml", "driver: postgres\nconfig: {host: h, password: hunter2}\n")
    assert "config.password of warehouse is left out" in tenon("pack")
    assert "hunter2" not in Path("com.example.shop-1.0.0.json").read_text()
    tenon.error("pack --out manifest.yaml", "RESOURCE_CONFLICT")


def test_init_begins_a_valid_package_and_never_over_another(tenon):
    tenon.error("init com.example.other", "RESOURCE_CONFLICT")
    tenon.error("init 'Bad Id' other", "VALIDATION_ERROR")
    tenon("init com.example.field-sales sales")
    assert tenon.json("validate sales") == {
        "packages": [{"id": "com.example.field-sales", "version": "0.1.0", "items": 1}],
        "warnings": [],
    }


TRICKY = st.sampled_from(
    ["no", "007", "1e3", "null", "<<", "=", "1_000", "+1", "2024-03-01", "a\n", " a\nb", "a\n\n", "a \nb", "0o7"]
)
TEXTS = st.text() | TRICKY | st.text("a:#- \n'\"\\\x85\u2028\xa0")
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS


@given(
    st.dictionaries(
        TEXTS,
        st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8),
        max_size=4,
    )
)
def test_any_document_is_written_as_yaml_that_reads_back_the_same(document):
    parsed = yamltext.parse(yamltext.dump(document))
    assert parsed.flaws == []
    assert json.dumps(parsed.value) == json.dumps(jsontext.parse(json.dumps(document), ""))


@pytest.mark.parametrize(
    "text",
    [
        "12:30:00",
        "-1:30",
        "190:20:30.15",
        "0777",
        "0o17",
        "0b101",
        "0x_1F",
        "1_000",
        "1e3",
        ".5",
        "1.",
        "1.2.3",
        "+.INF",
        ".NaN",
        "2024-3-1",
        "~",
        "Null",
        "=",
        "<<",
        "Y",
        "oFF",
        ":a",
        "2001-12-14 21:59:43.10 -5",
    ],
)
def test_text_that_some_yaml_reader_would_take_for_another_type_is_quoted(text):
    assert yamltext.dump({text: [text]}) == f'"{text}":\n  - "{text}"\n'


@given(st.text("0123456789:._-+eExob ", max_size=8) | st.floats(allow_nan=False, allow_infinity=False))
def test_a_reader_of_yaml_1_1_gets_the_same_value(value):
    assert YAML(typ="safe", pure=True).load(f"%YAML 1.1\n---\n{yamltext.dump([value])}") == [value]
