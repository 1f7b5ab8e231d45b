import copy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.items.documents import inspect_item
from tenon_model.items.references import references
from tenon_model.items.rewrites import rewrite_references
from tenon_model.items.types import ALL_TYPES
from tenon_model.packages.artifacts import read_artifact, read_manifests, write_artifact
from tenon_model.packages.bundles import Bundle
from tenon_model.packages.not_run import item_not_run, not_run

EXAMPLES = [jsontext.load(path.read_text()) for path in sorted((Path(__file__).parents[2] / "examples").glob("*.json"))]
MANIFEST = {"id": "com.example.shop", "name": "Shop", "version": "1.0.0", "type": "app"}


def thing(name, **more):
    return {"name": name, "fields": {"title": {"type": "text"}}, **more}


def contents(*bundles):
    return [
        (each.manifest, [(item.type, item.name, item.body) for item in each.items], each.extras) for each in bundles
    ]


def bundle(**lists):
    [only] = read_artifact({"manifest": MANIFEST, **lists})
    assert contents(*read_artifact(write_artifact(only))) == contents(only)
    return only


def names(read, type_name):
    return [item.name for item in read.items if item.type == type_name]


def refusal(artifact):
    with pytest.raises(TenonError) as refused:
        read_artifact(artifact)
    return refused.value.reason, [issue["path"] for issue in refused.value.details["issues"]]


def package(name, **more):
    return {"manifest": {**MANIFEST, "id": f"com.example.{name}", **more}}


def test_the_examples_read_without_advisories_and_all_their_references_resolve():
    bundles = [each for artifact in EXAMPLES for each in read_artifact(artifact)]
    items = {(item.type, item.name): item.body for each in bundles for item in each.items}
    found = [reference for (type_name, _), body in items.items() for reference in references(type_name, body)]
    assert [each.advisories for each in bundles] == [(), ()]
    assert {(reference.type, reference.name) for reference in found} <= items.keys()
    assert {
        reference.field
        for reference in found
        if reference.field and reference.field not in items["object", reference.name]["fields"]
    } == {"id"}


def test_the_flat_and_nested_forms_give_the_same_package():
    lists = {"objects": [thing("a")], "requires": ["ui"]}
    for form in ({**MANIFEST, **lists}, {"manifest": {**MANIFEST, "objects": [thing("a")]}, "requires": ["ui"]}):
        assert contents(*read_artifact(form)) == contents(bundle(**lists))


def test_an_export_has_the_same_bytes_whatever_the_order_of_its_items():
    [read] = read_artifact(EXAMPLES[1])
    shuffled = Bundle(read.manifest, read.items[::-1], read.extras)
    assert jsontext.dump(write_artifact(shuffled)) == jsontext.dump(write_artifact(read))


def test_an_export_leaves_secrets_out_and_says_so():
    source = {"name": "d", "driver": "postgres", "config": {"host": "db", "password": "s3cret"}}
    exported = write_artifact(read_artifact({"manifest": MANIFEST, "datasources": [source]})[0])
    [again] = read_artifact(exported)
    assert exported["omittedSecrets"] == [{"type": "datasource", "name": "d", "path": "config.password"}]
    assert (again.items[0].body["config"], again.extras) == ({"host": "db"}, {})
    assert write_artifact(again) == exported


def test_a_container_becomes_one_item_for_each_distinct_view():
    listing = {"label": "All", "type": "grid", "data": {"provider": "object", "object": "a"}, "columns": ["title"]}
    container = {
        "list": listing,
        "listViews": {"form": {"columns": []}, "all": listing},
        "form": {"sections": [{"fields": ["title"]}]},
        "formViews": {"short": {"sections": []}},
    }
    views = {item.name: item.body for item in bundle(views=[container]).items}
    assert [(name, view["viewKind"], view.get("isDefault", False)) for name, view in views.items()] == [
        ("a.all", "list", True),
        ("a.form", "list", False),
        ("a.form_2", "form", True),
        ("a.short", "form", False),
    ]
    assert (views["a.all"]["config"], views["a.all"]["label"], views["a.all"]["object"]) == (listing, "All", "a")


def test_an_action_is_one_item_wherever_it_is_listed():
    both = {"name": "close", "objectName": "a"}
    objects = [thing("a", actions=[both, {"name": "archive"}]), thing("b", actions=[{"name": "archive"}])]
    assert names(bundle(objects=objects, actions=[both]), "action") == ["a.archive", "b.archive", "close"]


def test_nameless_seeds_and_translations_get_names_that_no_other_item_has():
    seed = {"object": "a", "records": []}
    read = bundle(data=[seed, seed, {**seed, "name": "a_2"}], translations=[{"en": {}}, {"de": {}}])
    assert (names(read, "seed"), names(read, "translation")) == (["a", "a_2", "a_3"], ["shop", "shop_2"])


def test_an_email_template_is_kept_in_each_of_its_locales():
    read = bundle(emailTemplates=[{"name": "hello", "locale": "zh-CN"}, {"name": "hello", "locale": "en-US"}])
    assert {item.name: item.body["locale"] for item in read.items} == {"hello": "en-US", "hello.zh_cn": "zh-CN"}


def test_a_refusal_lists_every_problem_by_its_path_in_the_artifact():
    artifact = {
        "manifest": MANIFEST,
        "objects": [thing("a"), thing("a"), {"name": "c", "fields": {"total": {"type": "nope"}}}, thing("sys_d"), 5],
        "objectExtensions": [{"fields": {}}],
        "views": [{"object": "a", "listViews": {"all": {"columns": [{}]}, "Bad": {}}}, {"list": {}}, {"form": []}],
        "apps": {},
        "emailTemplates": [{"name": "hello"}, {"name": "hello"}],
    }
    reason, paths = refusal(artifact)
    assert reason is Reason.INVALID_METADATA
    assert sorted(paths) == [
        "apps",
        "emailTemplates[1]",
        "objectExtensions[0].extend",
        "objects[1]",
        "objects[2].fields.total.type",
        "objects[3].name",
        "objects[4]",
        "views[0].listViews.Bad",
        "views[0].listViews.all.columns[0].field",
        "views[1].object",
        "views[2].form",
    ]


@pytest.mark.parametrize(
    ("artifact", "reason", "paths"),
    [
        ({"name": "x"}, Reason.PLUGIN_MANIFEST_INVALID, ["id", "version"]),
        ({"manifest": []}, Reason.PLUGIN_MANIFEST_INVALID, ["manifest"]),
        ({**package("a", version="1"), "apps": 1}, Reason.PLUGIN_MANIFEST_INVALID, ["manifest.version", "apps"]),
        (package("a", engines={"protocol": "^99"}), Reason.OS_PROTOCOL_INCOMPATIBLE, ["manifest.engines.protocol"]),
        ({"packages": {}}, Reason.INVALID_ARTIFACT_PACKAGES, ["packages"]),
        ({"packages": [MANIFEST]}, Reason.INVALID_ARTIFACT_PACKAGE_ENTRY, ["packages[0]"]),
        ({"packages": [package("a")] * 2}, Reason.DUPLICATE_ARTIFACT_PACKAGE, ["packages[1].manifest.id"]),
        (
            {"packages": [package(name, objects=[thing("x")]) for name in "ab"]},
            Reason.DUPLICATE_ARTIFACT_OBJECT_NAME,
            ["packages[1].manifest.objects[0]"],
        ),
        (
            {"packages": [package(name, dependencies={f"com.example.{other}": "*"}) for name, other in ("ab", "ba")]},
            Reason.INVALID_ARTIFACT_PACKAGES,
            ["packages"],
        ),
    ],
)
def test_the_most_basic_problem_gives_the_refusal_its_code(artifact, reason, paths):
    assert refusal(artifact) == (reason, paths)


def test_an_item_that_only_the_top_level_lists_goes_to_the_package_that_it_names():
    packages = [package("app", objects=[thing("a")]), package("base", objects=[thing("b")])]
    bundles = read_artifact({**package("app"), "packages": packages, "objects": [thing(name) for name in "abc"]})
    held = {bundle.manifest["id"]: [item.name for item in bundle.items] for bundle in bundles}
    assert held == {
        "com.example.app": [thing("a")["name"], thing("c")["name"]],
        "com.example.base": [thing("b")["name"]],
    }


def test_several_packages_come_in_dependency_order_each_with_its_own_items():
    needs = {"com.example.base": "^1", "com.example.elsewhere": "*"}
    packages = [package("app", dependencies=needs, objects=[thing("a")]), package("base", objects=[thing("b")])]
    artifact = {**package("app"), "packages": packages, "objects": [thing("a"), thing("b")], "requires": ["ui"]}
    bundles = read_artifact(artifact)
    assert [(names(each, "object"), each.extras) for each in bundles] == [(["b"], {}), (["a"], {"requires": ["ui"]})]
    assert read_manifests(artifact) == [each.manifest for each in bundles]


def test_all_that_is_stored_but_not_run_is_named():
    permission = {"name": "p", "objects": {"sys_user": {}, "a": {"readScope": "unit", "writeScope": "org"}}}
    read = bundle(
        objects=[thing("a"), thing("far", datasource="warehouse")],
        hooks=[{"name": "h", "object": "a"}],
        permissions=[{**permission, "adminScope": {"businessUnit": "x"}}],
        data=[{"object": "a", "records": []}, {"object": "sys_user", "records": []}],
        requires=["ui"],
    )
    assert [(entry.type, entry.name) for entry in not_run(read)] == [
        ("object", "far"),
        *[("permission", "p")] * 2,
        ("hook", "h"),
        ("seed", "sys_user"),
        ("artifact", "requires"),
    ]


def parts(value):
    """Each map or list in a document with each of its keys."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from parts(inner)


KEYS = {key for artifact in EXAMPLES for _, key in parts(artifact) if isinstance(key, str)}
MORE_KEYS = {"packages", "actions", "locale", "children", "regions", "properties", "dataSource", "visibleWhen"}
WORDS = st.sampled_from(sorted({*KEYS, *MORE_KEYS, "a", "a.b", "*", "$or", "or"}))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_artifact_is_refused_or_else_survives_an_export(data):
    artifact = copy.deepcopy(data.draw(st.sampled_from(EXAMPLES)))
    for _ in range(2):
        holder, key = data.draw(st.sampled_from(list(parts(artifact))))
        holder[data.draw(st.just(key) | WORDS) if isinstance(holder, dict) else key] = data.draw(JSON)
    before = copy.deepcopy(artifact)
    try:
        bundles = read_artifact(artifact)
    except TenonError:
        bundles = []
    for each in bundles:
        not_run(each)
        assert contents(*read_artifact(write_artifact(each))) == contents(each)
    assert artifact == before


@settings(max_examples=200)
@given(st.dictionaries(WORDS, JSON, max_size=6))
def test_any_document_can_be_inspected_and_rid_of_its_fields(document):
    body = {"name": "x", "object": "a", **document}
    before = copy.deepcopy(body)
    for kind in ALL_TYPES.values():
        if not inspect_item(kind, body).errors:
            item_not_run(kind.name, "x", body)
        gone = {(found.name, found.field): None for found in references(kind.name, body) if found.field}
        for fields in (gone, dict.fromkeys(gone, "renamed")):
            left = references(kind.name, rewrite_references(kind.name, body, fields=fields))
            assert gone.keys().isdisjoint((found.name, found.field) for found in left)
    assert body == before
