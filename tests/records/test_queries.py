import json

import pytest

from tenon_model import limits
from tests.support.items import add_row, lookup
from tests.support.records import (
    CRUD,
    column,
    create_many,
    define,
    delete,
    holder,
    master,
    patch,
    query,
    read,
    save_object,
    summary,
)
from tests.support.stack import ok, refused


@pytest.fixture
def sales(stack, operator):
    options = [{"value": "won", "label": "Closed Won"}, {"value": "open", "label": "Open"}]
    define(
        stack,
        "sale",
        {
            "name": "text",
            "amount": "currency",
            "day": "date",
            "stage": {"type": "select", "options": options},
            "tags": "tags",
        },
    )
    rows = [
        ("Blue chair", 0.1, "2020-12-31", "won"),
        ("blue desk", 0.2, "2021-01-03", "won"),
        ("Zebra", None, "2021-04-01", "open"),
        ("Émile", 0.2, None, None),
    ]
    return create_many(
        operator, "sale", [dict(zip(("name", "amount", "day", "stage"), row, strict=True)) for row in rows]
    )


def test_every_spelling_of_a_sort_orders_alike_with_null_lowest(operator, sales):
    keys = [{"field": "amount", "order": "desc"}, {"field": "name"}]
    expected = ["blue desk", "Émile", "Blue chair", "Zebra"]
    for parameters in {"sort": "-amount,name"}, {"$orderby": "amount DESC, name asc"}, {"sort": json.dumps(keys)}:
        assert [record["name"] for record in ok(operator.get("/data/sale", **parameters))["records"]] == expected
    for order in keys, ["-amount", "name"], {"amount": "desc", "name": "asc"}:
        assert column(operator, "sale", orderBy=order) == expected
    refused(query(operator, "sale", object="other"), 400, "INVALID_REQUEST")
    assert column(operator, "sale", "amount", object="sale", orderBy="amount") == [None, 0.1, 0.2, 0.2]
    for bad in "nope", "tags", "name up", "-name asc", "name,", '[{"field": "name", "direction": "desc"}]', "[", "[1]":
        refused(operator.get("/data/sale", sort=bad), 400, "INVALID_SORT")


def test_pages_neither_skip_nor_repeat_among_ties_and_each_has_the_exact_total(stack, operator):
    define(stack, "row", {"size": "number"})
    rows = create_many(operator, "row", [{"size": n % 2} for n in range(1001)])
    pages = [ok(operator.get("/data/row", sort="-size", top=300, skip=skip)) for skip in range(0, 1500, 300)]
    assert [(page["total"], page["hasMore"]) for page in pages] == [(1001, True)] * 3 + [(1001, False)] * 2
    assert [record for page in pages for record in page["records"]] == rows[-2::-2] + rows[::-2]
    assert len(ok(operator.get("/data/row"))["records"]) == 1000
    assert ok(operator.get("/data/row", top=0)) == {"object": "row", "records": [], "total": 1001, "hasMore": True}
    assert ok(operator.get("/data/row", top=1, **{"$count": "false"}))["total"] is None
    for bad in {"top": -1}, {"top": "abc"}, {"top": 1001}, {"skip": -1}, {"skip": 2**63 - 1}:
        refused(operator.get("/data/row", **bad), 400, "INVALID_REQUEST")


def test_a_search_needs_each_word_in_some_text_or_option_label(operator, sales):
    assert column(operator, "sale", search="BLUE") == ["Blue chair", "blue desk"]
    assert column(operator, "sale", search=" closed  DESK ") == ["blue desk"]
    assert column(operator, "sale", search={"query": "closed", "fields": ["name"]}) == []
    refused(query(operator, "sale", search="1", searchFields=["amount"]), 400, "INVALID_FIELD")
    refused(query(operator, "sale", search="a " * 17), 400, "INVALID_REQUEST")


def test_groups_are_aggregated_exactly_then_filtered_sorted_and_paged(operator, sales):
    aggregations = [
        {"function": function, "field": "amount", "alias": function}
        for function in ("sum", "avg", "min", "count", "count_distinct")
    ]
    assert ok(query(operator, "sale", groupBy=["stage"], aggregations=aggregations))["records"] == [
        {"stage": None, "sum": 0.2, "avg": 0.2, "min": 0.2, "count": 1, "count_distinct": 1},
        {"stage": "won", "sum": 0.3, "avg": 0.15, "min": 0.1, "count": 2, "count_distinct": 2},
        {"stage": "open", "sum": 0, "avg": None, "min": None, "count": 0, "count_distinct": 0},
    ]
    page = ok(
        query(
            operator,
            "sale",
            groupBy=["stage"],
            aggregations=aggregations,
            having={"sum": {"$gt": 0}},
            orderBy="-sum",
            limit=1,
        )
    )
    assert ([group["stage"] for group in page["records"]], page["total"], page["hasMore"]) == (["won"], 2, True)
    some = [{"function": "count", "alias": "'; --", "filter": {"stage": "won"}}, {"function": "max", "field": "day"}]
    found = ok(operator.get("/data/sale", aggregations=json.dumps([*some, aggregations[1]])))["records"]
    assert found == [{"'; --": 2, "max_day": "2021-04-01", "avg": 0.5 / 3}]
    assert column(operator, "sale", "sum", where={"name": "none"}, aggregations=aggregations) == [0]


def test_a_sum_passes_64_bits_without_failing(stack, operator):
    define(stack, "row", {"size": "number"})
    create_many(operator, "row", [{"size": size} for size in (2**63 - 1, 2**63 - 1, -(2**63))])
    assert column(operator, "row", "sum_size", aggregations=[{"function": "sum", "field": "size"}]) == [2**63 - 2]


def test_dates_group_by_period(operator, sales):
    for granularity, periods in {
        "day": ["2020-12-31", "2021-01-03", "2021-04-01"],
        "week": ["2020-W53", "2021-W13"],
        "month": ["2020-12", "2021-01", "2021-04"],
        "quarter": ["2020-Q4", "2021-Q1", "2021-Q2"],
        "year": ["2020", "2021"],
    }.items():
        assert column(operator, "sale", "day", groupBy=[{"field": "day", "dateGranularity": granularity}]) == [
            None,
            *periods,
        ]


def test_a_malformed_grouping_is_refused(operator, sales):
    for body in [
        *({"groupBy": keys} for keys in ("stage", "", 0, [1], ["tags"], ["nope"], ["stage"] * 2, ["stage"] * 33)),
        *({"groupBy": [{"field": name, "dateGranularity": by}]} for name, by in (("day", "hour"), ("name", "day"))),
        *({"aggregations": [{"function": function, "field": "name"}]} for function in ("sum", "median", [])),
        *({"aggregations": [{"function": "sum"}]}, {"having": {"a": 1}}, {"groupBy": ["stage"], "fields": ["name"]}),
        *({"groupBy": ["stage"], key: {"name": "asc"}} for key in ("having", "orderBy")),
    ]:
        assert query(operator, "sale", **body).status_code == 400, body


def test_a_sum_of_booleans_counts_the_true_ones_and_their_average_is_a_rate(stack, operator):
    define(stack, "bid", {"won": "boolean"})
    create_many(operator, "bid", [{"won": won} for won in (True, False, False, False, None)])
    aggregations = [{"function": function, "field": "won"} for function in ("sum", "avg")]
    assert ok(query(operator, "bid", aggregations=aggregations))["records"] == [{"sum_won": 1, "avg_won": 0.25}]


def test_the_filter_of_an_expansion_cannot_test_an_unreadable_field(stack, operator):
    define(stack, "person", {"pay": "number", "boss": {"type": "lookup", "reference": "person"}})
    user = holder(stack, {"person": {"allowRead": True}}, fields={"person.pay": {"readable": False}})
    refused(query(user, "person", expand={"boss": {"where": {"pay": {"$gt": 1}}}}), 403, "PERMISSION_DENIED")


@pytest.mark.parametrize(("methods", "expanded"), [(["create"], False), (["create", "get"], True)])
def test_expand_serves_no_record_of_an_object_that_the_api_does_not_read(stack, operator, methods, expanded):
    define(stack, "vault", {"name": "text"}, enable={"apiMethods": methods})
    define(stack, "door", {"vault": {"type": "lookup", "reference": "vault"}})
    vault = add_row(operator, "vault", name="a")
    add_row(operator, "door", vault=vault["id"])
    assert column(operator, "door", "vault", expand="vault") == [vault if expanded else vault["id"]]


def test_expand_replaces_ids_by_records_to_three_levels(stack, operator):
    define(stack, "person", {"name": "text", "boss": lookup("person"), "friends": lookup("person", multiple=True)})
    top = add_row(operator, "person", name="top")
    middle = add_row(operator, "person", name="middle", boss=top["id"])
    low = add_row(operator, "person", name="low", boss=middle["id"], friends=[top["id"], middle["id"]])
    assert read(operator, "person", low, expand="boss.boss,friends") == low | {
        "boss": middle | {"boss": top},
        "friends": [top, middle],
    }
    nested = {"boss": {"fields": ["name"], "expand": {"boss": {"fields": ["name"]}}}}
    assert ok(query(operator, "person", fields=["name"], expand=nested))["records"] == [
        {"name": "top", "boss": None},
        {"name": "middle", "boss": {"name": "top", "boss": None}},
        {"name": "low", "boss": {"name": "middle", "boss": {"name": "top"}}},
    ]
    assert (
        "3 lookups" in refused(query(operator, "person", expand="boss.boss.boss.boss"), 400, "INVALID_REQUEST")["error"]
    )
    refused(query(operator, "person", expand={"boss": {"limit": 1}}), 400, "INVALID_REQUEST")
    for bad in {"expand": "name"}, {"expand": "boss.nope"}, {"fields": ["nope"]}:
        refused(query(operator, "person", **bad), 400, "INVALID_FIELD")


def test_an_expansion_that_multiplies_is_refused(stack, operator):
    define(stack, "person", {"friends": lookup("person", multiple=True)})
    ids = [record["id"] for record in create_many(operator, "person", [{}] * 40)]
    ok(operator.post("/data/person/updateMany", {"records": [{"id": one, "data": {"friends": ids}} for one in ids]}))
    assert "50000" in refused(query(operator, "person", expand="friends.friends"), 400, "INVALID_REQUEST")["error"]


def test_summaries_are_exact_and_can_be_filtered_sorted_and_summed_again(stack, operator):
    define(stack, "buyer", {"name": "text"})
    define(stack, "bill", {"name": "text", "buyer": lookup("buyer")})
    define(stack, "line", {"bill": master("bill"), "amount": "currency", "day": "date"})
    totals = {function: summary("line", function, "amount") for function in ("sum", "avg", "count")}
    totals |= {
        "last": summary("line", "max", "day"),
        "large": summary("line", "count", filter={"amount": {"$gt": 0.1}}),
    }
    gross = {"type": "formula", "expression": "record.sum * 1.25", "scale": 2}
    define(stack, "bill", {"name": "text", "buyer": lookup("buyer"), **totals, "gross": gross})
    define(stack, "buyer", {"name": "text", "sum": summary("bill", "sum", "sum")})
    buyer = add_row(operator, "buyer")
    full, empty = (add_row(operator, "bill", name=name, buyer=buyer["id"]) for name in ("full", "empty"))
    create_many(
        operator, "line", [{"bill": full["id"], "amount": a, "day": f"2020-01-0{n}"} for n, a in ((1, 0.1), (2, 0.2))]
    )

    names = "sum,avg,count,last,large,gross"
    assert list(read(operator, "bill", full, select=names).values()) == [0.3, 0.15, 2, "2020-01-02", 1, 0.38]
    assert list(read(operator, "bill", empty, select=names).values()) == [0, None, 0, None, 0, 0]
    assert read(operator, "bill", full, select="gross") == {"gross": 0.38}
    assert column(operator, "bill", where={"sum": 0.3, "last": {"$gt": "2020-01-01"}}) == ["full"]
    assert column(operator, "bill", orderBy="sum") == ["empty", "full"]
    assert column(operator, "bill", "count", groupBy=["count"]) == [0, 2]
    assert read(operator, "buyer", buyer)["sum"] == 0.3


def test_a_summary_that_could_have_no_value_is_not_saved_in_silence(stack):
    fields = {"up": "tree", "name": "text", "twice": {"type": "formula", "expression": "len('ab')"}}
    for where in {"name": {"$regex": "a"}}, ["name", "~", "a"]:
        answer = save_object(stack, "node", fields | {"total": summary("node", "count", filter=where)})
        [issue] = refused(answer, 422, "INVALID_METADATA")["issues"]
        assert issue["path"] == "fields.total.summaryOperations.filter"
    for total, advisories in [
        (summary("node", "sum", "name"), ["useless_summary"]),
        (summary("node", "count", filter={"created_at": {"$gt": "soon"}}), ["useless_summary"]),
        (summary("node", "count", filter={"created_at": {"$in": ["{today}", None], "$null": False}}), []),
    ]:
        saved = define(stack, "node", fields | {"total": total})
        assert [each["code"] for each in saved.get("advisories", [])] == advisories


def test_a_summary_of_an_objects_own_records_counts_the_children(stack, operator):
    define(stack, "node", {"up": "tree", "children": summary("node", "count")})
    root = add_row(operator, "node")
    create_many(operator, "node", [{"up": root["id"]}] * 2)
    assert column(operator, "node", "children") == [2, 0, 0]


def test_the_longest_chains_of_masters_and_summaries_can_be_read_and_written(stack):
    """They make the deepest SQL, which SQLite's parser must still take."""
    names = [f"level{number}" for number in range(limits.CHAIN_LENGTH + 1)]
    for totals in False, True:
        for number, name in enumerate(names):
            fields = {"up": master(names[number - 1])} if number else {}
            fields["sum"] = summary(names[number + 1], "sum", "sum") if totals and name != names[-1] else "number"
            define(stack, name, fields, sharingModel="controlled_by_parent" if number else "private")
    policies = [{"name": "any", "object": "*", "operation": "all", "using": "id != 'a' && (id != 'b' || id != 'c')"}]
    user, made = holder(stack, {"*": CRUD}, rowLevelSecurity=policies), []
    for name in names:
        made.append(add_row(user, name, sum=0.1, **({"up": made[-1]["id"]} if made else {})))
    assert [ok(patch(user, name, record))["record"]["sum"] for name, record in zip(names, made, strict=True)] == [
        0.1
    ] * len(names)
    where = {"$or": [{"sum": {"$ne": 1}}, {"sum": 2}]}
    assert column(user, names[0], "sum", where={"sum": 0.1}, orderBy="sum") == [0.1]
    deeper = query(user, names[0], where=where, groupBy=["sum"])
    assert ok(deeper)["records"] == [{"sum": 0.1}] if deeper.is_success else refused(deeper, 400, "INVALID_FILTER")
    ok(delete(user, names[0], made[0]))


def test_a_filter_sees_a_sum_or_an_average_as_it_is_served(stack, operator):
    define(stack, "row", {"name": "text", "size": "number"})
    sizes = {"third": [1, 0, 0], "whole": [2**53, 0.5], "beyond": [1.7e308, 1.7e308]}
    create_many(operator, "row", [{"name": name, "size": size} for name in sizes for size in sizes[name]])
    body = {"groupBy": ["name"], "aggregations": [{"function": f, "field": "size", "alias": f} for f in ("sum", "avg")]}
    assert repr(column(operator, "row", "sum", **body)) == repr([None, 1, 2**53])
    assert column(operator, "row", having={"avg": 1 / 3}, **body) == ["third"]
    assert column(operator, "row", having={"sum": {"$in": [2**53, 5]}}, **body) == ["whole"]


def test_the_elements_of_a_list_compare_by_code_point_whatever_the_databases_locale(start_stack, postgres):
    if int(postgres.admin("SHOW server_version_num")[0][0]) < 150_000:
        pytest.skip("a database takes an ICU locale from PostgreSQL 15 on")
    url = postgres.create_database()
    # Text with no collation of its own gets the database's, and this one sorts "Ab" between "a" and "b".
    postgres.admin(f"DROP DATABASE {(name := url.rpartition('/')[2])}")
    postgres.admin(f"CREATE DATABASE {name} OWNER tenon TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
    stack = start_stack(database_url=url)
    define(stack, "row", {"tags": "tags"})
    create_many(stack.operator, "row", [{"tags": [tag]} for tag in ("ab", "Ab", "áb")])
    assert column(stack.operator, "row", "tags", where={"tags": {"$startsWith": "a"}}) == [["ab"]]
