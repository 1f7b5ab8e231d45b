import json

import pytest

from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.items.checksums import checksum
from tenon_model.items.documents import as_stored, inspect_item, inspect_live
from tenon_model.items.permissions import STOCK_SETS, PermissionSet
from tenon_model.items.types import ALL_TYPES, ITEM_TYPES, check_name, item_type
from tenon_model.shapes import read


def inspect(type_name, **body):
    return inspect_item(item_type(type_name), {"name": "x", **body})


def paths(issues):
    return [issue.path for issue in issues]


def flow(nodes=(), edges=()):
    nodes = [{"id": "start", "type": "start"}, {"id": "end", "type": "end"}, *nodes]
    return inspect("flow", label="X", type="autolaunched", nodes=nodes, edges=list(edges))


def edge(source, target, **more):
    return {"id": f"{source}_{target}", "source": source, "target": target, **more}


def test_there_are_28_types_of_which_five_take_overlays():
    overlayable = {name for name, kind in ITEM_TYPES.items() if kind.overlayable}
    assert len(ITEM_TYPES) == 29
    assert overlayable == {"view", "dashboard", "report", "email_template", "translation"}


def test_a_plural_names_its_type_and_an_unknown_type_is_refused():
    assert item_type("capabilities").name == "capability"
    with pytest.raises(TenonError, match="'gadgets' is not an item type") as refused:
        item_type("gadgets")
    assert refused.value.reason is Reason.INVALID_REQUEST


@pytest.mark.parametrize(
    ("type_name", "longest", "bad"),
    [
        ("object", "a" * 63, ["a" * 64, "a.b", "lead\n", "Lead", "1a", "", "é"]),
        ("flow", "a" * 255, ["a" * 256, "a.b"]),
        ("view", "a." + "b" * 253, ["a..b", "a.", "a.1", "a.b\n"]),
    ],
)
def test_names_follow_their_types_rule(type_name, longest, bad):
    check_name(item_type(type_name), longest)
    for name in bad:
        with pytest.raises(TenonError, match="is not a valid"):
            check_name(item_type(type_name), name)


def test_the_stored_form_has_its_name_and_none_of_the_servers_keys():
    body = {"label": "A", "_packageId": "p", "config": {"_mine": 1}}
    assert as_stored(item_type("view"), "a", body) == {"name": "a", "label": "A", "config": {"_mine": 1}}
    assert as_stored(item_type("object_extension"), "a", {}) == {"extend": "a"}
    with pytest.raises(TenonError, match="name is 'b', but it is saved as 'a'"):
        as_stored(item_type("view"), "a", {"name": "b"})


@pytest.mark.parametrize("type_name", ALL_TYPES)
def test_the_answer_of_a_read_cannot_be_saved_back_whole(type_name):
    assert "'effective'" in inspect(type_name, code=None, overlay=None, effective={}).errors[0].message
    assert "'item'" in inspect(type_name, type=type_name, item={}).errors[0].message


def test_a_view_container_is_refused_with_the_way_to_save_its_views():
    [issue] = inspect("view", list={"columns": []}).errors
    assert "OBJECT.KEY" in issue.message


@pytest.mark.parametrize(
    ("type_name", "body", "path"),
    [
        ("view", {"config": {"columns": ["a", {"label": "B"}]}}, "config.columns[1].field"),
        ("view", {"config": {"sections": [{"visibleWhen": "a ="}]}}, "config.sections[0].visibleWhen"),
        ("view", {"viewKind": "grid"}, "viewKind"),
        ("view", {"protection": {"lock": "ful"}}, "protection.lock"),
        ("action", {"visible": {"dialect": "cel", "source": "(("}}, "visible"),
        ("app", {"navigation": [{"children": [{"objectName": 1}]}]}, "navigation[0].children[0].objectName"),
        ("hook", {}, "object"),
        ("permission", {"objects": {"a": {"allowRead": "yes"}}}, "objects.a.allowRead"),
        ("permission", {"fields": {"salary": {"readable": False}}}, "fields.salary"),
        ("permission", {"name": "admin_full_access"}, "name"),
        ("position", {"name": "everyone"}, "name"),
    ],
)
def test_a_mistake_is_reported_once_at_its_place(type_name, body, path):
    assert paths(inspect(type_name, **body).errors) == [path]


def test_an_expression_that_tenon_does_not_evaluate_need_only_parse():
    assert not inspect("action", visible="features.unheard_of(record.nothing)", disabled=False).errors


def test_a_near_miss_is_an_advisory_and_objectstacks_own_keys_are_none():
    findings = inspect("view", config={"colums": [], "selection": {}, "userActions": {}})
    assert (findings.errors, paths(findings.advisories)) == ([], ["config.colums"])


def test_a_row_policy_that_does_not_parse_is_refused():
    policy = {"name": "p", "object": "a", "operation": "select", "using": "owner =="}
    findings = inspect("permission", rowLevelSecurity=[policy])
    assert (paths(findings.errors), findings.advisories) == (["rowLevelSecurity[0].using"], [])


def test_only_the_administrator_among_the_stock_sets_manages_metadata():
    sets = [read(PermissionSet, body)[0] for body in STOCK_SETS.values()]
    assert len(sets) == 5
    assert [each.name for each in sets if "manage_metadata" in each.system_permissions] == ["admin_full_access"]


@pytest.mark.parametrize(
    ("type_name", "body", "authored", "managed"),
    [
        ("object", {"name": "a"}, ["sharingModel"], []),
        ("object", {"name": "sys_a", "sharingModel": "private"}, ["name"], ["name"]),
        ("permission", {"objects": {"*": {"viewAllRecords": True}}}, ["objects.*.viewAllRecords"], []),
        ("permission", {"objects": {"a": {"modifyAllRecords": True}, "*": {"allowRead": True}}}, [], []),
    ],
)
def test_going_live_asks_more_of_an_authored_item(type_name, body, authored, managed):
    assert paths(inspect_live(item_type(type_name), body, managed=False)) == authored
    assert paths(inspect_live(item_type(type_name), body, managed=True)) == managed


def test_a_flow_may_loop_only_over_a_back_edge():
    assert paths(flow(edges=[edge("start", "end"), edge("end", "start")]).errors) == ["edges"]
    assert not flow(edges=[edge("start", "end"), edge("end", "start", type="back")]).errors


def test_a_flows_ids_must_be_unique_and_its_edges_must_find_their_nodes():
    findings = flow([{"id": "end", "type": "end"}], [edge("start", "nowhere")])
    assert paths(findings.errors) == ["nodes[2].id", "edges[0].target"]


def test_a_region_inside_a_node_is_checked_like_the_flow():
    region = {"nodes": [{"id": "a", "type": "decision", "config": {"conditions": [{"expression": "{x} > 1"}]}}]}
    [issue] = flow([{"id": "guard", "type": "try_catch", "config": {"try": region}}]).errors
    assert issue.path == "nodes[2].config.try.nodes[0].config.conditions[0].expression"
    assert "without braces" in issue.message


def test_an_unknown_node_type_only_warns():
    findings = flow([{"id": "a", "type": "fax"}])
    assert (findings.errors, paths(findings.advisories)) == ([], ["nodes[2].type", "nodes[2]"])


def test_a_flow_may_be_far_longer_than_pythons_stack_is_deep():
    nodes = [{"id": f"n{index}", "type": "assignment"} for index in range(3000)]
    assert not flow(nodes, [edge(f"n{index}", f"n{index + 1}") for index in range(2999)]).errors


def test_a_files_encoding_and_key_order_do_not_change_its_version():
    body = {"name": "a", "label": "Å", "fields": {"x": {"type": "number", "min": 1}, "y": {"type": "text"}}}
    shuffled = {"fields": {"x": {"min": 1.0, "type": "number"}, "y": {"type": "text"}}, "label": "Å", "name": "a"}
    saved = b"\xef\xbb\xbf" + json.dumps(shuffled, indent=2).replace("\n", "\r\n").encode()
    assert checksum("object", jsontext.parse(jsontext.decode(saved, "file"), "file")) == checksum("object", body)


@pytest.mark.parametrize(("type_name", "counts"), [("object", True), ("object_extension", True), ("permission", False)])
def test_the_order_of_fields_counts_where_it_is_the_display_order(type_name, counts):
    one, other = {"fields": {"a": {}, "b": {}}}, {"fields": {"b": {}, "a": {}}}
    assert (checksum(type_name, one) != checksum(type_name, other)) is counts


def test_values_that_python_calls_equal_have_different_versions():
    assert len({checksum("view", {"a": value}) for value in (1, True, "1", 2**70, 2**70 + 1, [1, 2], [2, 1])}) == 7
