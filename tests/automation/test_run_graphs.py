from tests.support.flows import NOTE, create, edge, flow, node, region, save, trigger, wait
from tests.support.stack import Stack, ok


def test_a_run_has_the_graph_that_it_began_with_with_its_regions_and_without_any_config(tmp_path):
    stack = Stack(tmp_path)
    try:
        operator = stack.operator
        ok(operator.put("/meta/object/note", NOTE))
        guarded = node("guard", "try_catch", **{"try": region(create("write", "Confidential"))})
        fault = edge("guard", "stop", type="fault")
        save(operator, flow("drawn", guarded, wait("hold"), aside=[node("stop", "end")], more_edges=[fault]))
        run_id = ok(trigger(operator, "drawn"))["runId"]
        save(operator, flow("drawn", wait("other")))
        graph = ok(operator.get(f"/automation/_runs/{run_id}"))["graph"]
        assert "graph" not in ok(operator.get("/automation/_runs"))["runs"][0]
    finally:
        stack.close()

    ids = {each["key"]: each["id"] for each in graph["nodes"]}
    assert {(ids[each["source"]], ids[each["target"]], each["label"], each["fault"]) for each in graph["edges"]} == {
        ("start", "guard", "", False),
        ("guard", "write", "try", False),
        ("guard", "hold", "", False),
        ("guard", "stop", "", True),
    }
    assert "Confidential" not in str(graph)
