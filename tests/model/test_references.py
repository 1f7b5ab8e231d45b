import pytest

from tenon_model.items.references import Reference, references
from tenon_model.items.rewrites import rewrite_references


def targets(type_name, body):
    """Objects as `a`, fields as `a.x`, and other items as `type:name`."""
    return {
        f"{found.name}.{found.field}" if found.field else f"{found.type}:{found.name}".removeprefix("object:")
        for found in references(type_name, body)
    }


def view(**config):
    return {"name": "a.all", "object": "a", "config": config}


def node(kind, **config):
    return {"id": kind, "type": kind, "config": config}


CASES = [
    ("view", view(columns=["x", {"field": "y.name", "summary": "sum"}, "*"], sort="-z, w desc"), "a a.x a.y a.z a.w"),
    ("view", view(filter=[{"field": "x", "value": "y"}], tabs=[{"filter": ["or", ["z", "=", "v"]]}]), "a a.x a.z"),
    ("view", view(kanban={"groupByField": "x"}, calendar={"startDateField": "y"}), "a a.x a.y"),
    ("view", view(sections=[{"fields": ["x", {"field": "y", "visibleWhen": "record.z"}]}], columns=2), "a a.x a.y"),
    ("view", view(subforms=[{"childObject": "b", "columns": ["x"], "totalField": "y"}]), "a b b.x a.y"),
    ("view", view(data={"provider": "object", "object": "b"}, columns=["x"]), "a b b.x"),
    ("view", view(data={"provider": "api"}, columns=["x"]), "a"),
    ("view", view(chart={"dataset": "d", "values": ["total"]}), "a dataset:d"),
    ("view", {"object": "a", "columns": ["x"]}, "a a.x"),
    ("view", {"object": "sys_user", "config": {"columns": ["x"]}}, "sys_user"),
    (
        "permission",
        {
            "objects": {"*": {}, "a": {}},
            "fields": {"b.x": {}},
            "systemPermissions": ["setup.access", "c"],
            "tabPermissions": {"t": "visible"},
            "rowLevelSecurity": [{"object": "*", "positions": ["org_member", "p"]}],
        },
        "a b b.x capability:c app:t position:p",
    ),
    ("position", {"permissionSets": ["viewer_readonly", "s"]}, "permission:s"),
    ("hook", {"object": ["a", "b"]}, "a b"),
    ("hook", {"object": "*"}, ""),
    ("seed", {"object": "a", "externalId": "name", "records": [{"x": 1}, {"y": {"z": 1}}]}, "a a.x a.y"),
    (
        "dataset",
        {
            "object": "a",
            "dimensions": [{"name": "d", "field": "x.region"}],
            "measures": [{"name": "m", "field": "y", "filter": {"$or": [{"field": 1, "value": 2}]}}, {"name": "n"}],
        },
        "a a.x a.y a.field a.value",
    ),
    ("dashboard", {"widgets": [{"dataset": "d", "chartConfig": {"xAxis": {"field": "m"}}}]}, "dataset:d"),
    ("report", {"dataset": "d", "blocks": [{"dataset": "e"}]}, "dataset:d dataset:e"),
    (
        "app",
        {"navigation": [{"children": [{"objectName": "a", "viewName": "all"}, {"pageName": "p"}]}]},
        "a view:a.all page:p",
    ),
    ("action", {"objectName": "a", "type": "flow", "target": "f", "params": [{"field": "x"}]}, "a a.x flow:f"),
    ("action", {"type": "script", "target": "handler"}, ""),
    (
        "page",
        {"regions": [{"components": [{"type": "t", "dataSource": {"object": "a", "filter": {"x": 1}}}]}]},
        "a a.x",
    ),
    (
        "flow",
        {
            "nodes": [
                node("loop", body={"nodes": [node("update_record", objectName="a", filter={"x": 1}, fields={"y": 1})]}),
                node("get_record", objectName="{chosen}", fields=["z"]),
                node("assignment", objectName="a_variable"),
                node("subflow", flowName="f"),
            ]
        },
        "a a.x a.y flow:f",
    ),
    (
        "object",
        {
            "name": "own",
            "datasource": "default",
            "indexes": [{"fields": ["parent"]}],
            "fields": {
                "parent": {"type": "lookup", "reference": "own"},
                "master": {"type": "master_detail", "reference": "a"},
                "kind": {"type": "select", "picklist": "p", "requiredWhen": "parent.x > 1"},
                "sum": {"type": "summary", "summaryOperations": {"object": "b", "field": "y", "function": "sum"}},
            },
        },
        "a picklist:p b b.y",
    ),
    (
        "object_extension",
        {
            "extend": "a",
            "fields": {"mine": {"type": "formula", "expression": "record.x + size('record.text')"}},
            "indexes": [{"fields": ["y", "mine"]}],
            "validations": [{"type": "conditional", "when": "previous.z > 1", "then": {"field": "w"}}],
        },
        "a a.x a.y a.z a.w",
    ),
    ("picklist_extension", {"extend": "p"}, "picklist:p"),
    ("mapping", {"targetObject": "a", "fieldMapping": [{"source": "Col", "target": ["x"]}]}, "a a.x"),
    ("api", {"type": "flow", "target": "f"}, "flow:f"),
    ("book", {"groups": [{"pages": ["d", "---", {"doc": "e"}]}]}, "doc:d doc:e"),
    ("translation", {"en": {"objects": {"a": {"fields": {"x": {}}}}}}, ""),
]


@pytest.mark.parametrize(("type_name", "body", "expected"), CASES)
def test_an_item_refers_to_what_it_surely_names(type_name, body, expected):
    assert targets(type_name, body) == set(expected.split())


@pytest.mark.parametrize(("type_name", "body"), [case[:2] for case in CASES if case[2] != "sys_user"])
def test_every_reference_follows_a_rename(type_name, body):
    before = references(type_name, body)
    items = {(found.type, found.name): f"new_{found.name}" for found in before}
    fields = {(found.name, found.field): f"new_{found.field}" for found in before if found.field not in (None, "field")}
    after = references(type_name, rewrite_references(type_name, body, items=items, fields=fields))
    assert {(found.name, found.field) for found in after} == {
        (f"new_{found.name}", fields.get((found.name, found.field), found.field)) for found in before
    }


def test_a_reference_knows_its_place():
    assert Reference("object", "a", "y", "config.columns[1].field") in references(
        "view", view(columns=["x", {"field": "y"}])
    )


def test_a_seed_refers_to_each_field_once():
    assert len(references("seed", {"object": "a", "records": [{"x": 1}] * 100})) == 2


def test_a_rename_reaches_map_keys_translations_and_the_items_own_name_but_no_other_text():
    items = {("object", "a"): "b", ("permission", "a_set"): "b_set"}
    permission = {"name": "a_set", "label": "a", "objects": {"a": {}}, "fields": {"a.a": {}}}
    renamed = {"name": "b_set", "label": "a", "objects": {"b": {}}, "fields": {"b.a": {}}}
    assert rewrite_references("permission", permission, items=items) == renamed
    texts = rewrite_references("translation", {"en": {"objects": {"a": {"label": "a"}}}}, items=items)
    assert texts == {"en": {"objects": {"b": {"label": "a"}}}}
    seed = rewrite_references("seed", {"object": "a", "records": [{"object": "a"}]}, items=items)
    assert seed == {"object": "b", "records": [{"object": "a"}]}


def test_an_object_that_looks_itself_up_follows_its_own_rename():
    body = {"name": "a", "fields": {"up": {"type": "lookup", "reference": "a"}}}
    renamed = rewrite_references("object", body, items={("object", "a"): "b"})
    assert renamed == {"name": "b", "fields": {"up": {"type": "lookup", "reference": "b"}}}


def test_two_fields_can_swap_names_even_inside_an_expression():
    def form(one, other):
        return view(
            sort=f"{one} desc, {other}", sections=[{"visibleWhen": f"record.{one} == 'record.x' && record.{other}"}]
        )

    assert rewrite_references("view", form("x", "y"), fields={("a", "x"): "y", ("a", "y"): "x"}) == form("y", "x")


def test_what_needs_a_removed_field_drops_out():
    before = view(
        columns=["x", {"field": "x.name"}, {"field": "y", "prefix": {"field": "x"}}],
        sort=[{"field": "x", "order": "asc"}],
        filter={"$or": [{"x": 1}, {"y": 2}], "$not": {"x": 3}},
        kanban={"groupByField": "y", "summarizeField": "x"},
        conditionalFormatting=[{"condition": "record.x > 1", "style": {}}],
    )
    assert rewrite_references("view", before, fields={("a", "x"): None}) == view(
        columns=[{"field": "y"}],
        sort=[],
        filter={"$or": [{"y": 2}]},
        kanban={"groupByField": "y"},
        conditionalFormatting=[],
    )
