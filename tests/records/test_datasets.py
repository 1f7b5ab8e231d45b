import pytest

from tenon_model import limits
from tests.support.records import create_many, define, holder
from tests.support.stack import example, ok, refused

STAGES = [{"value": "open", "label": "Open"}, {"value": "won", "label": "Closed, won"}]
SALES = {
    "name": "sales",
    "label": "Sales",
    "object": "deal",
    "include": ["customer"],
    "filter": {"net": {"$gt": 0}},
    "dimensions": [
        {"name": "stage", "label": "Stage", "field": "stage", "type": "string"},
        {"name": "customer", "field": "customer", "type": "lookup"},
        {"name": "tier", "field": "customer.tier"},
        {"name": "closed", "field": "closed", "type": "date", "dateGranularity": "month"},
    ],
    "measures": [
        {"name": "deals", "aggregate": "count"},
        {"name": "revenue", "label": "Revenue", "aggregate": "sum", "field": "net", "format": "0,0", "currency": "EUR"},
        {"name": "mean", "aggregate": "avg", "field": "net"},
        {"name": "wins", "aggregate": "count", "filter": {"stage": "won"}},
        {"name": "rate", "derived": {"op": "ratio", "of": ["wins", "deals"]}},
    ],
}


@pytest.fixture
def sales(stack):
    define(stack, "customer", {"name": "text", "tier": "text"})
    customer = {"type": "lookup", "reference": "customer"}
    define(
        stack,
        "deal",
        {"stage": {"type": "select", "options": STAGES}, "net": "number", "closed": "datetime", "customer": customer},
    )
    create_many(stack.operator, "customer", [{"id": "a", "name": "Zed", "tier": "gold"}, {"id": "b", "name": "Élan"}])
    rows = [
        ("won", 0.1, "2026-03-31T23:30:00Z", "a"),
        ("won", 0.2, "2026-04-10T12:00:00Z", "a"),
        ("open", 6, "2026-05-01T12:00:00Z", "b"),
        ("open", 9, "2025-06-01T12:00:00Z", None),
        ("open", -1, "2026-05-01T12:00:00Z", "b"),
    ]
    keys = ("stage", "net", "closed", "customer")
    create_many(stack.operator, "deal", [dict(zip(keys, row, strict=True)) for row in rows])
    ok(stack.operator.put("/meta/dataset/sales", SALES))
    return stack.operator


def ask(client, measures, dimensions="", dataset=None, **selection):
    source = {"dataset": dataset} if dataset else {"datasetName": "sales"}
    selection |= {"measures": measures.split(), "dimensions": dimensions.split()}
    return client.post("/analytics/dataset/query", source | {"selection": selection})


def values(answer):
    return [tuple(row.values()) for row in ok(answer)["rows"]]


def test_rows_have_labels_true_totals_and_what_leads_to_their_records(sales, monkeypatch):
    answer = ok(ask(sales, "revenue rate", "stage", totals={"groupings": [[]]}))
    assert answer["rows"] == [
        {"stage": "Open", "revenue": 15, "rate": 0},
        {"stage": "Closed, won", "revenue": 0.3, "rate": 1},
    ]
    assert answer["totals"] == [{"dimensions": [], "rows": [{"revenue": 15.3, "rate": 0.5}]}]
    assert answer["fields"][1] == {
        "name": "revenue",
        "type": "number",
        "label": "Revenue",
        "format": "0,0",
        "currency": "EUR",
    }
    assert (answer["object"], answer["dimensionFields"]) == ("deal", {"stage": "stage"})
    assert (answer["drillRawRows"], answer["drillRawTotals"]) == ([{"stage": "open"}, {"stage": "won"}], [[{}]])
    assert values(ask(sales, "deals", "customer")) == [(None, 1), ("Élan", 1), ("Zed", 2)]
    assert values(ask(sales, "rate", "tier", order={"rate": "desc"}, limit=1)) == [("gold", 1)]
    assert values(ask(sales, "rate mean", runtimeFilter={"net": 77})) == [(None, None)]
    cube = {
        "cube": "sales",
        "measures": ["sales.deals"],
        "dimensions": ["sales.stage"],
        "order": {"sales.stage": "desc"},
    }
    assert ok(sales.post("/analytics/query", cube))["rows"] == [
        {"stage": "won", "deals": 2},
        {"stage": "open", "deals": 2},
    ]

    monkeypatch.setattr(limits, "DATASET_ROWS", 2)
    refused(ask(sales, "revenue", "customer"), 400, "INVALID_REQUEST")
    assert values(ask(sales, "revenue", "customer", order={"revenue": "desc"}, limit=1, offset=1)) == [("Élan", 6)]


def test_periods_follow_the_time_zone_and_earlier_ones_move_onto_the_current(sales):
    answer = ok(ask(sales, "deals", "closed", timezone="Europe/Berlin"))
    assert [tuple(row.values()) for row in answer["rows"]] == [("2025-06", 1), ("2026-04", 2), ("2026-05", 1)]
    april = {"field": "closed", "gte": "2026-03-31T22:00:00.000Z", "lt": "2026-04-30T22:00:00.000Z"}
    assert answer["drillRanges"][1] == {"closed": april}
    spring = {"timeDimensions": [{"dimension": "closed", "dateRange": ["2026-04-01", "2026-06-30"]}]}
    assert values(ask(sales, "revenue mean", "closed", compareTo={"kind": "previousYear"}, **spring)) == [
        ("2026-04", 0.2, 0.2, 0, None),
        ("2026-05", 6, 6, 0, None),
        ("2026-06", 0, None, 9, 9),
    ]
    before = {"compareTo": {"kind": "previousPeriod"}, **spring}
    assert values(ask(sales, "revenue", "closed", **before))[2] == ("2026-06", 0, 0.1)
    assert ok(ask(sales, "rate", **before))["rows"] == [{"rate": 0.5, "rate__compare": 1}]


def test_what_cannot_be_followed_is_refused(sales):
    count = {"name": "deals", "aggregate": "count"}
    for change in (
        {"sql": "SELECT 1"},
        {"include": ["net"]},
        {"measures": [count | {"where": {"net": 1}}]},
        {"measures": [{"name": "deals", "aggregate": "median", "field": "net"}]},
        {"measures": [{"name": "deals", "derived": {"op": "sum", "of": ["deals"]}}]},
        {"measures": [count, count]},
    ):
        refused(ask(sales, "deals", dataset=SALES | change), 400, "INVALID_REQUEST")
    [idle] = ok(sales.put("/meta/dataset/raw", SALES | {"name": "raw", "sql": "SELECT 1"}))["plan"]["notRun"]
    assert (idle["type"], idle["name"]) == ("dataset", "raw")
    summed = SALES | {"measures": [{"name": "deals", "aggregate": "sum", "field": "net * 2"}]}
    refused(ask(sales, "deals", dataset=summed), 400, "INVALID_FIELD")
    for selection in (
        {"order": {"mean": "asc"}},
        {"compareTo": {"kind": "previousYear"}},
        {"totals": {"groupings": [["stage"]]}},
        {"timeDimensions": [{"dimension": "closed", "dateRange": ["2026-02-30", 7]}]},
        {"having": {}},
    ):
        refused(ask(sales, "deals", **selection), 400, "INVALID_REQUEST")
    refused(sales.post("/analytics/dataset/query", {"datasetName": "none"}), 404, "RESOURCE_NOT_FOUND")


def test_it_counts_and_names_only_what_the_caller_may_read(stack, sales):
    refused(ask(holder(stack, {}), "deals"), 403, "PERMISSION_DENIED")
    policy = {"name": "p", "object": "deal", "operation": "select", "using": "stage == 'won'"}
    member = holder(
        stack, {"deal": {"allowRead": True}}, fields={"deal.closed": {"readable": False}}, rowLevelSecurity=[policy]
    )
    assert values(ask(member, "deals", "customer tier")) == [("a", None, 2)]
    refused(ask(member, "deals", "closed"), 403, "PERMISSION_DENIED")
    [cube] = ok(member.get("/analytics/meta"))
    assert [each["name"] for each in cube["dimensions"]] == ["sales.stage", "sales.customer", "sales.tier"]


def test_the_example_apps_dashboard_and_report_are_answered(start_stack):
    library = example("library")
    operator = start_stack(artifacts=[library]).operator
    [dashboard], [report] = library["dashboards"], library["reports"]
    for chart in (*dashboard["widgets"], report):
        selection = {"measures": chart["values"], "dimensions": chart.get("dimensions") or chart.get("rows", [])}
        answer = operator.post("/analytics/dataset/query", {"datasetName": chart["dataset"], "selection": selection})
        measure = chart["values"][0]
        expected = {"loans": 3, "returned_share": pytest.approx(1 / 3)}[measure]
        assert sum(row[measure] for row in ok(answer)["rows"]) == expected
