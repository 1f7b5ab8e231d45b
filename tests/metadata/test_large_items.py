import pytest

from tenon_model import limits
from tests.support.items import P, a_flow, a_view, an_artifact, an_object, put, save
from tests.support.stack import refused


@pytest.fixture
def operator(start_stack):
    operator = start_stack().operator
    save(operator, "object", an_object("gadget"))
    return operator


@pytest.mark.parametrize(
    ("kind", "body", "limit"),
    [
        ("flow", a_flow("big") | {"nodes": [{}] * limits.ITEM_VALUES}, limits.ITEM_VALUES),
        ("view", a_view("gadget.all") | {"config": {"sort": "name," * (limits.ITEM_VALUES + 1)}}, limits.ITEM_VALUES),
        ("datasource", {"name": "d", "driver": "d", "config": {"all": [{"token": "t"}] * 1001}}, 1000),
        ("object", an_object("wide", **{f"f{number}": "text" for number in range(300)}), 300),
        ("object", an_object("long", **{"x" * 64: "text"}), 63),
    ],
    ids=["values", "names in one text", "secrets", "fields", "a field's name"],
)
def test_an_item_past_a_limit_is_refused_with_it(operator, kind, body, limit):
    [issue] = refused(put(operator, kind, body), 400, "INVALID_REQUEST")["issues"]
    assert issue["code"] == "limit"
    assert f"{limit:,}" in issue["message"]


def test_a_seed_may_be_larger_than_other_items(operator):
    records = [{"name": "x"}] * limits.ITEM_VALUES
    assert save(operator, "seed", {"name": "many", "object": "gadget", "records": records}, mode="draft")["success"]


def test_a_mistake_that_is_repeated_too_often_to_list_is_still_shown(operator):
    flow = a_flow("big") | {"nodes": [{"id": "n"}] * 3000}
    count, first, *_ = refused(put(operator, "flow", flow), 422, "INVALID_METADATA")["issues"]
    assert "3,000 problems" in count["message"]
    assert (first["path"], first["message"]) == ("nodes[0].type", "is required")


def test_the_search_for_problems_stops(operator):
    many, more = range(2 * limits.DESCRIBED_ISSUES), f"{limits.DESCRIBED_ISSUES - 1} more"
    artifacts = [
        an_artifact(P, pages=[{} for _ in many]),
        an_artifact(P, pages=[{"name": f"p{number}", "object": "absent"} for number in many]),
    ]
    answers = [operator.post("/marketplace/install-local", {"manifest": artifact}) for artifact in artifacts]
    answers.append(put(operator, "view", a_view("gadget.all", *(f"f{number}" for number in many))))
    answers.append(
        put(operator, "flow", a_flow("big") | {"nodes": [{"id": "n", "type": "end"}] * len(many), "edges": []})
    )
    for answer in answers:
        assert len(refused(answer, 422, "INVALID_METADATA")["issues"]) == limits.LISTED_ISSUES
        assert more in answer.text


def test_an_artifact_with_too_many_items_is_refused_with_the_limit(operator):
    views = {"object": "gadget", "listViews": {f"v{number}": {} for number in range(limits.ITEMS_PER_ARTIFACT + 1)}}
    for collections in ({"pages": [{}] * (limits.ITEMS_PER_ARTIFACT + 1)}, {"views": [views]}):
        answer = operator.post("/marketplace/install-local", {"manifest": an_artifact(P, **collections)})
        assert f"{limits.ITEMS_PER_ARTIFACT:,}" in refused(answer, 413, "PAYLOAD_TOO_LARGE")["message"]


def test_dependencies_are_limited_and_a_refusal_names_a_few_of_those_missing(operator):
    def create(count):
        needs = {f"com.example.n{number}": "*" for number in range(count)}
        return operator.post("/packages", {"id": P, "dependencies": needs})

    assert "the limit is 1,000" in refused(create(limits.PACKAGES + 1), 400, "VALIDATION_ERROR")["message"]
    error = refused(create(limits.PACKAGES), 422, "DEPENDENCY_UNSATISFIED")
    assert "(and 990 more)" in error["message"]
    assert len(error["unmet"]) == limits.LISTED_ISSUES
