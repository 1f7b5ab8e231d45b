import json
import random

from tenon_model.objects.field_types import FIELD_TYPES
from tests.support.items import add_row, lookup
from tests.support.records import define, summary
from tests.support.stack import ok, refused

NAMES = [*FIELD_TYPES, "many", "id", "owner_id", "organization_id", "updated_at", "", "?", "{}"]
OPERATORS = "$eq $ne $gt $lte $in $nin $between $contains $icontains $startsWith $endsWith $like $ilike $null".split()  # noqa: SIM905
WORDS = ["and", "or", "=", "in", "desc", "sum", "avg", "min", "count", "count_distinct", "week", "quarter", "*"]
SCALARS = [
    *(None, True, 0, -1, 0.1, 5e-324, 1e308, 2**63 - 1, 2**63, -(2**63), 10**400),
    *(
        "",
        " ",
        "a",
        "%s",
        "?",
        "\\",
        "\0",
        "1e999",
        "x" * 3000,
        "2020-04-08",
        "0001-01-01",
        "9999-12-31T23:59:59Z",
        "09:30",
    ),
]


def odd(draw, depth=2):
    kind = draw.random() if depth else 0
    if kind < 0.7:
        return draw.choice(draw.choice([SCALARS, SCALARS, NAMES, WORDS]))
    if kind < 0.85:
        return [odd(draw, depth - 1) for _ in range(draw.randrange(4))]
    keys = draw.choice([NAMES, OPERATORS, ["$and", "$or", "$not", "$ref", "field", "fields", "expand", "query"]])
    return {draw.choice(keys): odd(draw, depth - 1) for _ in range(draw.randrange(3))}


def odd_request(draw, record_id):
    name, word = draw.choice(NAMES), draw.choice(WORDS)
    test, data = {name: {draw.choice(OPERATORS): odd(draw)}}, {name: odd(draw)}
    part = draw.choice(["where", "search", "expand", "orderBy", "groupBy", "aggregations", "having"])
    aggregate = {"function": draw.choice(WORDS[5:10]), "field": name, "alias": name}
    queries = [
        *({"where": test}, {"where": {"$not": test}}, {part: odd(draw, 3)}, {"orderBy": name, "expand": name}),
        {"aggregations": [aggregate], "having": test, "groupBy": draw.choice([[], ["boolean"]]), "orderBy": name},
        {"groupBy": [{"field": name, "dateGranularity": draw.choice([None, word])}], "having": test},
        {"search": odd(draw, 0), "orderBy": name},
    ]
    return draw.choice(
        [
            *(("POST", "/data/zoo/query", body) for body in queries),
            ("POST", "/data/zoo", data),
            ("PATCH", f"/data/zoo/{record_id}", data),
            (
                "POST",
                "/batch",
                {"operations": [{"object": "zoo"}, {"object": "zoo", "action": "upsert", "data": data}]},
            ),
        ]
    )


def test_no_odd_request_fails_and_both_databases_answer_alike(start_stack, postgres):
    stacks = [start_stack(), start_stack(database_url=postgres.create_database())]
    fields = {name: {"type": name} for name in FIELD_TYPES} | {"many": lookup("zoo", multiple=True)}
    fields |= {"lookup": lookup("zoo"), "master_detail": {"type": "master_detail", "reference": "zoo"}}
    fields |= {"summary": summary("zoo", "avg", "number"), "formula": {"type": "formula", "expression": "record.json"}}
    for stack in stacks:
        define(stack, "zoo", fields)
        add_row(stack.operator, "zoo", id="a", number=0.1, text="a", date="0001-01-01")
        add_row(stack.operator, "zoo", id="b", number=2**63 - 1, master_detail="a", many=["a"])
    draw, served = random.Random(7), 0
    for _ in range(500):
        verb, path, body = odd_request(draw, "b")
        answers = [stack.operator.request(verb, path, body) for stack in stacks]
        assert answers[0].status_code == answers[1].status_code < 500, (path, body)
        if not any(name in str(body) for name in ("'id'", "_id", "_at")):
            assert answers[0].json().get("total") == answers[1].json().get("total"), body
        served += answers[0].is_success
    assert served > 100


def test_a_filter_is_not_dropped_for_another_under_a_second_name(stack, operator):
    define(stack, "twice", {"name": "text"})
    filters = {"filter": {"name": "a"}, "where": {"name": "b"}}
    as_text = {key: json.dumps(value) for key, value in filters.items()}
    for answer in operator.post("/data/twice/query", filters), operator.get("/data/twice", **as_text):
        assert "'filter' and 'where'" in refused(answer, 400, "INVALID_REQUEST")["error"]
    ok(operator.post("/data/twice/query", {"top": 1, "limit": 1, "skip": None, "offset": 1}))
