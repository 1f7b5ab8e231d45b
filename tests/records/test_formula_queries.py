import random
from decimal import Decimal

import pytest

from tenon_model import limits
from tests.support.records import (
    CRUD,
    column,
    create_many,
    define,
    holder,
    master,
    patch,
    query,
    read,
    save_object,
    summary,
)
from tests.support.stack import ok, refused

NUMBERS = [None, 0, 1, -1, 3, 7, 0.1, 0.2, -2.5, 2.5, 19.99, 1.005, 299999.99, 1 / 3]
NUMBERS += [2**53 + 1, 2**63 - 1, 1e23, 1e300, 5e-324]
VALUES = {
    "a": NUMBERS,
    "b": NUMBERS,
    "s": [None, "", "a", "B", "ab", "2026-01-01", "12"],
    "on": [None, True, False],
    "day": [None, "2026-01-01", "2024-02-29", "0001-01-01", "9999-12-31"],
    "at": [None, "2026-01-01T00:00:00.000Z", "2026-01-01T12:00:00.000Z", "2025-12-31T11:59:59.999Z"],
}
FIELDS = {"a": "number", "b": "number", "s": "text", "on": "boolean", "day": "date", "at": "datetime"}
FORMS = {
    "N": [
        *("(N + N)", "(N - N)", "(N * N)", "(N / N)", "(N % N)", "(-(N))", "(B ? N : N)", "(B ? N : null)"),
        *("abs(N)", "round(N)", "floor(N)", "ceil(N)", "min(N, N)", "max(N, N)", "coalesce(N, N)", "daysBetween(D, D)"),
    ],
    "B": [
        *("(N < N)", "(N >= N)", "(N == N)", "(N != null)", "(B && B)", "(B || B)", "(!B)", "(B == B)", "(D <= D)"),
        *("(D == D)", "(T == 'a')", "(T < 'b')", "(T in ['a', ''])", "isBlank(T)", "isBlank(N)", "(T == null)"),
    ],
    "T": ["(T + T)", "(B ? T : T)", "coalesce(T, T)", "(T + record.day)"],
    "D": ["addDays(D, N)", "date(D)"],
}
LEAVES = {
    "N": ["record.a", "record.b", "record.a", "record.b", "100", "0.5", "3.0", "0"],
    "B": ["record.on", "true"],
    "T": ["record.s", "record.s", "'a'"],
    "D": ["record.day", "record.at", "today()", "daysAgo(3)", "'2026-01-01'"],
}


def formula(expression, **keys):
    return {"type": "formula", "expression": expression, **keys}


def random_expression(draw, kind, depth):
    if not depth:
        return draw.choice(LEAVES[kind])
    form = draw.choice(FORMS[kind])
    parts = [
        random_expression(draw, letter, draw.randrange(depth))
        if letter in FORMS and not (form[at - 1 : at] + form[at + 1 : at + 2]).strip("(),! ")
        else letter
        for at, letter in enumerate(form)
    ]
    return "".join(parts)


def assert_queries_agree_with_reads(client, name, rows):
    groups = ok(query(client, "thing", groupBy=["id", name]))["records"]
    assert {group["id"]: repr(group[name]) for group in groups} == {row["id"]: repr(row[name]) for row in rows}, name
    for value in list({row[name]: None for row in rows})[:2]:
        where = {name: {"$eq": {"$literal": value} if isinstance(value, str) else value}}
        assert column(client, "thing", "id", where=where, fields=["id"]) == [r["id"] for r in rows if r[name] == value]


def random_rows(draw, count):
    return [{name: draw.choice(values) for name, values in VALUES.items()} for _ in range(count)]


def test_the_database_computes_random_formulas_as_a_read_does(stack, monkeypatch):
    monkeypatch.setattr(limits, "FORMULA_EVALUATIONS", 0)
    draw = random.Random(1)
    sources = [random_expression(draw, kind, 3) for kind in "NNNBBTD" * 10]
    sources += [f"record.a {operator} record.b" for operator in "+-*/%"]
    formulas = {f"f{n}": formula(source, **({"scale": 2} if n % 4 == 1 else {})) for n, source in enumerate(sources)}
    formulas["chained"] = formula("record.f0 == null ? record.f1 : record.f2")
    formulas["dated"] = formula("addDays(record.at, record.a)", returnType="date")
    define(stack, "thing", FIELDS | formulas)
    rows = create_many(stack.operator, "thing", random_rows(draw, 100))
    for name in formulas:
        assert_queries_agree_with_reads(stack.operator, name, rows)
    assert sum(len({row[name] for row in rows}) > 1 for name in formulas) > 50


def test_everyday_amounts_are_computed_as_a_read_does(stack):
    sources = [
        *("record.a * record.b", "record.a * record.b * (1 - record.a / 100)", "-record.a / 8 + record.b * 0.075"),
        *("record.a / 3 - record.b", "coalesce(record.a, 0) * 1.19", "record.f1 * record.f0 - record.f2", "record.a"),
        *("record.a / record.b", "record.a / 7", "record.a * record.b / (record.b - 0.125)", "record.g7 * record.b"),
    ]
    formulas = {f"f{n}": formula(source) for n, source in enumerate(sources)}
    formulas |= {f"g{n}": formula(source, scale=n % 3) for n, source in enumerate(sources)}
    define(stack, "thing", FIELDS | formulas)
    draw = random.Random(3)

    def amount():
        return draw.randint(-(limit := 10 ** draw.randint(1, 11)), limit) / draw.choice([1, 2, 100, 100, 1000])

    rows = create_many(stack.operator, "thing", [{"a": amount(), "b": amount()} for _ in range(200)])
    for name in formulas:
        assert_queries_agree_with_reads(stack.operator, name, rows)


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Etc/GMT+12"])
def test_a_formulas_days_are_the_organizations(walled, zone):
    owner = walled.north
    ok(owner.post("/auth/organization/update", {"organizationId": owner.organization, "data": {"timezone": zone}}))
    formulas = {"left": formula("daysBetween(today(), record.day)"), "local": formula("record.at", returnType="date")}
    define(walled, "thing", FIELDS | formulas)
    rows = create_many(owner, "thing", random_rows(random.Random(4), 20))
    assert any(row["at"] and row["local"] != row["at"][:10] for row in rows)
    for name in formulas:
        assert_queries_agree_with_reads(owner, name, rows)


def test_formulas_that_the_database_cannot_compute_are_evaluated_for_the_query(stack):
    sources = ["upper(record.s)", "record.s.matches('^a')", "len(record.s) * record.a", "addMonths(record.day, 1)"]
    formulas = {f"f{n}": formula(source) for n, source in enumerate([*sources, "record.s * 2", "null"])}
    define(stack, "thing", FIELDS | formulas | {"mixed": formula("record.on ? 'yes' : 0")})
    rows = create_many(stack.operator, "thing", random_rows(random.Random(2), 40))
    for name in formulas:
        assert_queries_agree_with_reads(stack.operator, name, rows)
    doubled = [row["f4"] for row in rows if row["f4"]]
    totals = [{"function": "sum", "field": name, "alias": name} for name in ("f4", "f5")]
    assert ok(query(stack.operator, "thing", aggregations=totals))["records"] == [{"f4": sum(doubled), "f5": 0}]
    assert column(stack.operator, "thing", "f0", orderBy="-f0") == sorted((row["f0"] for row in rows), reverse=True)
    assert column(stack.operator, "thing", "f5", groupBy=["f5"], having={"f5": {"$ne": 1}}) == [None]
    refused(query(stack.operator, "thing", orderBy="mixed"), 400, "INVALID_FIELD")


def test_evaluation_is_bounded_and_other_tests_narrow_it(stack, monkeypatch):
    monkeypatch.setattr(limits, "FORMULA_EVALUATIONS", 3)
    define(stack, "thing", {"name": "text", "size": "number", "loud": formula("upper(record.name)")})
    create_many(stack.operator, "thing", [{"name": f"é{n}", "size": n} for n in range(5)])
    refused(query(stack.operator, "thing", where={"loud": "É1"}), 400, "INVALID_REQUEST")
    assert column(stack.operator, "thing", where={"loud": {"$ne": "É1"}, "size": {"$lt": 3}}) == ["é0", "é2"]


@pytest.fixture
def invoices(stack):
    define(stack, "invoice", {"name": "text"})
    amount = formula("record.qty * record.price")
    late = formula("record.due < today()")
    line = {"qty": "number", "price": "currency", "due": "date", "amount": amount, "late": late}
    define(stack, "line", line | {"invoice": master("invoice")})
    totals = {"total": summary("line", "sum", "amount"), "overdue": summary("line", "count", filter={"late": True})}
    define(stack, "invoice", {"name": "text", "gross": formula("record.total * 1.19", scale=2)} | totals)
    first, second, empty = create_many(stack.operator, "invoice", [{"name": name} for name in "abc"])
    lines = [
        (first, 3, 0.1, "2001-01-01"),
        (first, 3, 19.99, "2999-01-01"),
        (first, None, 5, None),
        (second, 7, 1.1, None),
    ]
    create_many(stack.operator, "line", [{"invoice": i["id"], "qty": q, "price": p, "due": d} for i, q, p, d in lines])
    return first, second, empty


def test_an_invoice_adds_up_in_decimals(stack, invoices):
    assert 3 * 0.1 + 3 * 19.99 != 60.27
    assert column(stack.operator, "invoice", "total") == [60.27, 7.7, 0]
    assert column(stack.operator, "invoice", "overdue") == [1, 0, 0]
    assert column(stack.operator, "invoice", where={"total": 60.27, "gross": 71.72}) == ["a"]
    assert column(stack.operator, "invoice", orderBy="gross") == ["c", "b", "a"]
    total = [{"function": "sum", "field": "amount", "alias": "sum"}]
    assert column(stack.operator, "line", "sum", groupBy=["invoice.name"], aggregations=total) == [60.27, 7.7]
    cheap = ok(query(stack.operator, "line", where={"amount": 0.3}))["records"][0]
    ok(patch(stack.operator, "line", cheap, qty=4))
    assert Decimal(str(read(stack.operator, "invoice", invoices[0])["total"])) == Decimal("60.37")


def test_a_formula_over_a_hidden_field_stays_hidden(stack, invoices):
    user = holder(stack, {"invoice": CRUD, "line": CRUD}, fields={"line.price": {"readable": False}})
    assert column(user, "line", "amount") == [None] * 4
    assert column(user, "invoice", "total") == [None] * 3
    assert column(user, "invoice", where={"gross": {"$gt": 0}}) == []
    total = [{"function": "sum", "field": "amount"}]
    for body in ({"where": {"amount": 0.3}}, {"orderBy": "amount"}, {"groupBy": ["amount"]}, {"aggregations": total}):
        refused(query(user, "line", **body), 403, "PERMISSION_DENIED")


def test_a_formula_of_the_caller_is_each_callers_own(stack):
    define(stack, "thing", {"name": "text", "mine": formula("record.created_by == current_user.id")})
    user = holder(stack, {"thing": CRUD})
    create_many(stack.operator, "thing", [{"name": "theirs"}])
    create_many(user, "thing", [{"name": "own"}])
    assert column(user, "thing", where={"mine": True}) == ["own"]
    assert column(stack.operator, "thing", where={"mine": True}) == ["theirs"]


@pytest.mark.parametrize(
    "step", ["(X + record.qty)", "(record.qty * X)", "(record.qty > 0 ? X : 0)", "coalesce(1 / X, 2)"]
)
def test_no_depth_of_a_summarised_formula_breaks_a_read(stack, step):
    sources = ["record.qty"]
    for _ in range(15):
        sources.append(step.replace("X", sources[-1]))
    formulas = {f"f{n}": formula(sources[n]) for n in (4, 7, 10, 13, 14, 15)}
    formulas |= {f"share{n}": formula(f"record.qty / {sources[n]}", scale=2) for n in (4, 7, 8, 12, 13)}
    define(stack, "invoice", {})
    define(stack, "line", {"invoice": master("invoice"), "qty": "number"} | formulas)
    summaries = {}
    for name in formulas:
        if (
            answer := save_object(stack, "invoice", more := summaries | {name: summary("line", "max", name)})
        ).is_success:
            summaries = more
        else:
            refused(answer, 422, "INVALID_METADATA")
    invoice = create_many(stack.operator, "invoice", [{}])[0]
    line = create_many(stack.operator, "line", [{"invoice": invoice["id"], "qty": 2}])[0]
    found = read(stack.operator, "invoice", invoice)
    assert {"f4", "share4"} <= summaries.keys()
    assert {name: found[name] for name in summaries} == {name: line[name] for name in summaries}
    for name in summaries:
        assert column(stack.operator, "line", name, orderBy=f"invoice.{name},{name}") == [line[name]]
