import json
import operator as operators
import random

import pytest

from tests.support.items import add_row
from tests.support.records import column, create_many, define, query
from tests.support.stack import ok, refused

TEXTS = [None, "", "a", "A", "ab", "ba", "é", "É", "100%", "a_b", "a\\b", "a*[?]", "'; --", "\U0010ffff", "\ud7ffz"]
NUMBERS = [None, 0, -1, 0.1, 0.3, 1.5, 2**53, 2**53 + 1, 1e300]
LISTS = [None, [], ["a"], ["ab", "é"], ["a", "A"]]


@pytest.fixture(autouse=True)
def _things(stack):
    fields = {"name": "text", "size": "number", "tags": "tags", "on": "boolean", "at": "datetime", "mail": "email"}
    define(stack, "thing", fields | {"extra": "json", "twice": {"type": "formula", "expression": "record.size * 2"}})


def folded(text):
    return text.lower().replace("é", "e")


def passes(value, operator, operand):
    """What each operator means, written without SQL."""
    if opposite := {"$ne": "$eq", "$nin": "$in", "$notContains": "$contains", "$exists": "$null"}.get(operator):
        return not passes(value, opposite, operand)
    if operator == "$in":
        return any(passes(value, "$eq", one) for one in operand)
    if operator == "$null" or operand is None:
        return (value in (None, [])) == (operand is not False)
    if value is None:
        return False
    if isinstance(value, list):
        return any(passes(one, operator.replace("$contains", "$eq"), operand) for one in value)
    if isinstance(value, str) and operator in ("$gt", "$gte", "$lt", "$lte", "$between"):
        value, operand = folded(value), list(map(folded, operand)) if operator == "$between" else folded(operand)
    tests = {
        "$eq": operators.eq,
        "$gt": operators.gt,
        "$gte": operators.ge,
        "$lt": operators.lt,
        "$lte": operators.le,
        "$contains": operators.contains,
        "$startsWith": str.startswith,
        "$endsWith": str.endswith,
        "$icontains": lambda text, part: folded(part) in folded(text),
        "$between": lambda one, ends: ends[0] <= one <= ends[1],
    }
    return tests[operator](value, operand)


def matches(row, where):
    def holds(key, given):
        if key in ("$and", "$or"):
            return (all if key == "$and" else any)(matches(row, inner) for inner in given)
        return not matches(row, given) if key == "$not" else all(passes(row[key], *test) for test in given.items())

    return all(holds(*entry) for entry in where.items())


def random_filter(draw, depth):
    if depth and draw.random() < 0.6:
        inner = [random_filter(draw, depth - 1) for _ in range(draw.randrange(3))]
        return draw.choice([{"$and": inner}, {"$or": inner}, {"$not": {k: v for one in inner for k, v in one.items()}}])
    name, values = draw.choice([("name", TEXTS), ("size", NUMBERS), ("tags", TEXTS[:7])])
    operands = {"$eq": draw.choice(values), "$ne": draw.choice(values)}
    operands |= dict.fromkeys(("$in", "$nin"), draw.sample(values, draw.randrange(4)))
    operands |= dict.fromkeys(("$null", "$exists"), draw.random() < 0.5)
    if name != "tags":
        operands |= dict.fromkeys(("$gt", "$gte", "$lt", "$lte"), draw.choice(values[1:]))
        operands["$between"] = draw.sample(values[1:], 2)
    if name != "size":
        part = draw.choice([*values[1:], "%", "_", "\\", "\ud7ff"])
        operands |= dict.fromkeys(("$contains", "$notContains", "$icontains", "$startsWith", "$endsWith"), part)
    return {name: dict(draw.sample(sorted(operands.items()), draw.choice([1, 1, 2])))}


def test_random_filters_find_what_two_valued_logic_says(operator):
    draw = random.Random(1)
    given = [{"name": TEXTS[n % 15], "size": NUMBERS[n % 9], "tags": draw.choice(LISTS)} for n in range(45)]
    rows, telling = create_many(operator, "thing", given), 0
    for _ in range(400):
        where = random_filter(draw, 3)
        expected = [row["id"] for row in rows if matches(row, where)]
        assert column(operator, "thing", "id", where=where, fields=["id"]) == expected, where
        telling += 0 < len(expected) < len(rows)
    assert telling > 150


def test_the_list_notation_and_plain_parameters_mean_the_same_as_operators(operator):
    rows = [
        {"name": "a", "size": 1, "on": True, "mail": "a@b.co"},
        {"name": "b", "size": 5, "on": False},
        {"name": "c"},
    ]
    create_many(operator, "thing", rows)

    def found(where=None, **parameters):
        page = ok(operator.get("/data/thing", filter=json.dumps(where), **parameters))
        return "".join(record["name"] for record in page["records"])

    assert (
        found(["size", ">", 4]) == found(["size", "greater_than", "4"]) == found(size="5") == found(on="false") == "b"
    )
    assert found(["or", ["size", "is_null"], ["and", ["name", "in", ["a"]], ["on", "=", True]]]) == "ac"
    assert found([["size", "!=", 1], ["name", "<", "c"]]) == found(["size", "between", [2, 5]]) == "b"
    assert found([{"field": "size", "operator": "not_in", "value": [1]}]) == "bc"
    assert found(["mail", "ends_with", "@b.co"]) == found(["size", "isnotnull"], name="a") == "a"
    assert found([]) == found({}) == "abc"


def test_beside_text_a_number_stands_for_its_digits(operator):
    create_many(operator, "thing", [{"id": 1001, "name": 2.5}, {"id": 1002, "name": "b"}])
    for where in {"id": 1001}, {"id": {"$in": [1001, 7]}}, {"name": 2.5}, {"name": {"$contains": 5}}:
        assert column(operator, "thing", "id", where=where) == ["1001"]


def test_only_like_has_wildcards(operator):
    create_many(operator, "thing", [{"name": name} for name in ("a_b", "aéb", "A%B", "a*[?]", "a\\b")])
    for test, expected in [
        ({"$like": "a_b"}, ["a_b", "aéb", "a\\b"]),
        ({"$like": "a\\_b"}, ["a_b"]),
        ({"$like": "%\\\\%"}, ["a\\b"]),
        ({"$like": "a*[?]"}, ["a*[?]"]),
        ({"$like": "a*"}, []),
        ({"$ilike": "a\\%b"}, ["A%B"]),
        ({"$contains": "_"}, ["a_b"]),
    ]:
        assert column(operator, "thing", where={"name": test}) == expected, test
    assert column(operator, "thing", search="%") == ["A%B"]


def test_instants_compare_in_utc_and_a_date_stands_for_its_whole_day(operator):
    instants = {
        "before": "2026-04-08T01:59:59.999+02:00",
        "first": "2026-04-08T00:00:00Z",
        "last": "2026-04-08T23:59:59.999Z",
    }
    create_many(operator, "thing", [{"name": name, "at": at} for name, at in instants.items()])
    for test, expected in [
        ("2026-04-08", ["first", "last"]),
        ({"$lte": "2026-04-08"}, ["before", "first", "last"]),
        ({"$lt": "2026-04-08"}, ["before"]),
        ({"$gt": "2026-04-07"}, ["first", "last"]),
        ({"$gt": "2026-04-07T20:00:00-04:00"}, ["last"]),
        ({"$gt": "2026-04-08 00:00"}, ["last"]),
        ({"$lt": 1_775_606_400_000}, ["before"]),
        ({"$in": ["2026-04-07", "2026-04-09", "2026-04-08T00:00:00Z"]}, ["before", "first"]),
        ({"$nin": ["2026-04-08"]}, ["before"]),
    ]:
        assert column(operator, "thing", where={"at": test}) == expected


def test_beside_a_date_an_instant_stands_for_the_day_that_it_names(stack, operator):
    define(stack, "task", {"name": "text", "due": "date"})
    create_many(operator, "task", [{"name": "a", "due": "2026-04-08"}, {"name": "b", "due": "2026-04-09"}])
    for test in "2026-04-08T23:30:00-05:00", {"$lt": "2026-04-09T15:00:00.000Z"}, {"$in": [1_775_606_400_001]}:
        assert column(operator, "task", where={"due": test}) == ["a"]
    refused(query(operator, "task", where={"due": "2026-02-30T00:00:00Z"}), 400, "INVALID_FILTER")


def test_a_malformed_filter_is_refused_and_never_ignored(operator):
    for where in [
        *("name", 7, ["name"], ["name", "="], ["name", "~", "a"], ["or"], [1, 2], {"$nor": []}, {"$or": {}}),
        *({"name": test} for test in ({}, ["a"], True, "\0", {"$gt": 7}, {"$regex": "a"}, {"$in": "a"})),
        *({"name": test} for test in ({"$null": 1}, {"$like": "a\\"})),
        *({"size": test} for test in ("x", True, {"$gt": None}, {"$between": [1]}, {"$contains": "1"}, 10**30 + 1)),
        *(
            {"at": "2026-04-08T25:00"},
            {"at": 2**62},
            {"at": "2026-13-01"},
            {"tags": {"$gt": "a"}},
            {"extra": 1},
            {"twice": "a"},
            {"name": {"gt": "a"}},
        ),
    ]:
        refused(query(operator, "thing", where=where), 400, "INVALID_FILTER")
    refused(query(operator, "thing", where={"nmae": "a"}), 400, "INVALID_FIELD")
    refused(operator.get("/data/thing", nmae="a"), 400, "INVALID_FIELD")
    refused(operator.get("/data/thing", filter="{"), 400, "INVALID_FILTER")
    for name in "name", "size":
        assert (
            "query" in refused(operator.get("/data/thing", **{name: "[object Object]"}), 400, "INVALID_FILTER")["error"]
        )


def test_a_filter_works_up_to_each_limit_and_is_refused_past_it(operator):
    add_row(operator, "thing", name="a", size=0.5, tags=["a"])

    def nested(levels):
        where = {"tags": "a"}
        for level in range(levels - 1):
            where = {"size": 0.5, "$not": where} if level % 2 else {"name": "a", "$not": where}
        return where

    for build, most in [
        (lambda levels: nested(levels - 1), 64),  # the body is one more
        (lambda count: {"$or": [{"size": n / 2} for n in range(count)]}, 500),
        (lambda count: {"size": {"$in": [n / 2 for n in range(count)]}}, 10_000),
        (lambda count: {"name": {"$nin": [str(n) for n in range(count)]}}, 10_000),
        (lambda count: {"$and": [{}] * (count - 1)}, 10_000),
        (lambda count: {"name": {"$like": "%" * count}}, 1_000),
    ]:
        assert ok(query(operator, "thing", where=build(most)))["total"] == 1
        assert column(operator, "thing", "count", where=build(most), aggregations=[{"function": "count"}]) == [1]
        past = query(operator, "thing", where=build(most + 1))
        assert (past.status_code, str(most) in past.json()["error"]) == (400, True)
