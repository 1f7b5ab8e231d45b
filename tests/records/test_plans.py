"""Which index serves which page, as each database's planner says under an ordinary role."""

import re
from datetime import date, timedelta

import pytest

from tenon_records.access.statements import Statements
from tenon_records.write.writer import Writer
from tenon_store.sql.fragments import Sql, sql
from tests.support.items import add_row, lookup
from tests.support.people import join, new_organization, new_user
from tests.support.records import CRUD, column, create_many, define, holder, master, query, summary
from tests.support.stack import ok

ROWS = 3_000
VALUES = {
    "number": lambda n: 2**60 + n,
    "currency": lambda n: (n - 1_000) / 4,
    "text": lambda n: f"t{n:04}",
    "email": lambda n: f"e{n:04}@example.com",
    "date": lambda n: f"{date(2020, 1, 1) + timedelta(n)}",
    "datetime": lambda n: f"{date(2020, 1, 1) + timedelta(n)}T09:30:00Z",
    "time": lambda n: f"09:{n // 60:02}:{n % 60:02}",
    "select": lambda n: f"o{n:04}",
}


@pytest.fixture
def statements(monkeypatch):
    """Collects the text and the plan of each SELECT on rows."""
    real, real_within, found = Statements.rows, Statements.rows_within, []

    def explain(self, statement):
        if " FROM " in statement.text:
            steps = real(
                self, sql("EXPLAIN QUERY PLAN {}" if self.tx.dialect.name == "sqlite" else "EXPLAIN {}", statement)
            )
            found.append((statement.text, "\n".join(step[-1] for step in steps)))
        return statement

    monkeypatch.setattr(Statements, "rows", lambda self, statement: real(self, explain(self, statement)))
    monkeypatch.setattr(
        Statements, "rows_within", lambda self, statement, *rest: real_within(self, explain(self, statement), *rest)
    )
    return found


@pytest.fixture
def analyze(database_url, request):
    """Fixes PostgreSQL's statistics at what the tables hold now."""

    def analyze():
        if database_url:
            postgres, name = request.getfixturevalue("postgres"), database_url.rpartition("/")[2]
            for (table,) in postgres.admin("SELECT relname FROM pg_stat_user_tables WHERE relname ~ '_[0-9]+$'", name):
                postgres.admin(f"ALTER TABLE {table} SET (autovacuum_enabled = off)", name)
            postgres.admin("VACUUM ANALYZE", name)

    return analyze


@pytest.fixture
def plans(walled, analyze, statements):
    """Gives the plans of the statements that a query runs on a filled table, each as text."""
    fields = {name: name for name in VALUES} | {"boolean": "boolean", "up": lookup("parent")}
    define(walled, "parent", {"name": "text"})
    indexes = [{"fields": [name]} for name in [*VALUES, "boolean"]]
    define(walled, "row", fields | {"code": {"type": "number", "unique": True}}, indexes=indexes)
    rows = [{name: value(n) for name, value in VALUES.items()} | {"code": n, "boolean": False} for n in range(ROWS)]
    up = add_row(walled.north, "parent", id="p")["id"]
    create_many(walled.north, "row", [*rows, *[{"boolean": True, "up": up}] * 2])
    analyze()

    def plans(**body):
        statements.clear()
        assert ok(query(walled.north, "row", **body))["records"], body
        return [plan for _, plan in statements]

    return plans


def searches(plan, field):
    """Whether a test of the field bounds the part of an index that is read."""
    return re.search(rf"(Index Cond: |USING .*INDEX ).*[( ]{field}_\d+(_sort)?\b", plan)


def narrow_tests():
    for name, value in VALUES.items():
        low, middle, high = value(2), value(ROWS // 2), value(ROWS - 3)
        tests = {"$eq": middle, "$in": [low, high], "$between": [value(0), low], "$null": True}
        yield from ((name, {operator: operand}) for operator, operand in tests.items())
        yield from ((name, {operator: low}) for operator in ("$lt", "$lte"))
        yield from ((name, {operator: high}) for operator in ("$gt", "$gte"))
    yield from (("text", test) for test in ({"$startsWith": "t000"}, {"$like": "t000_"}, {"$like": "t000%1"}))
    yield from (("boolean", test) for test in (True, {"$in": [True]}, {"$gt": False}))
    yield from (("up", test) for test in ("p", {"$in": ["p", "q"]}))
    yield from (("code", test) for test in (7, {"$in": [7, 8]}, {"$lt": 3}))
    yield "datetime", "2020-01-05"


def test_every_narrow_test_of_an_indexed_field_searches_its_index(plans):
    scans = [(name, test) for name, test in narrow_tests() if not searches(plans(where={name: test})[0], name)]
    assert scans == []


def test_a_page_in_the_order_of_an_index_is_not_sorted(plans):
    bodies = [{}, {"where": {"boolean": False}}, {"orderBy": "-id"}]
    for name, value in VALUES.items():
        bodies += [{"orderBy": name}, {"orderBy": f"-{name}", "where": {name: {"$gt": value(9)}}}]
    assert [body for body in bodies if re.search("Sort|ORDER BY", plans(**body, limit=20)[0])] == []


def test_text_and_options_are_sorted_by_an_index_that_is_unique_or_has_several_fields(walled, analyze, statements):
    stage = {"type": "select", "options": [{"value": value, "label": value} for value in ("new", "done")]}
    fields = {"stage": stage, "name": "text", "mail": {"type": "email", "unique": True}}
    define(walled, "row", fields, indexes=[{"fields": ["stage", "name"]}])
    rows = [{"stage": ("new", "done")[n % 2], "name": f"É{n}", "mail": f"{n}@x.org"} for n in range(ROWS)]
    create_many(walled.north, "row", rows)
    analyze()
    for body in {"orderBy": "-mail"}, {"orderBy": "stage,name"}, {"orderBy": "name", "where": {"stage": "done"}}:
        statements.clear()
        assert len(column(walled.north, "row", limit=20, **body)) == 20
        assert not re.search("Sort|ORDER BY", statements[0][1]), body


def test_a_total_is_counted_in_an_index_and_only_if_the_page_does_not_show_it(plans):
    for where in {"currency": {"$lt": -240}}, {"up": "p"}, {"text": {"$startsWith": "t000"}}:
        assert re.search("Index Only Scan|COVERING INDEX", plans(where=where, limit=1)[1])
        assert len(plans(where=where)) == len(plans(where=where, limit=1, count=False)) == 1
    assert len(plans(offset=ROWS)) == 2  # the ids, and then their records


def test_a_write_and_a_summary_follow_their_key_in_an_organization_that_the_statistics_lack(
    walled, analyze, statements
):
    define(walled, "parent", {"name": "text"})
    define(walled, "row", {"size": "number", "up": master("parent")}, sharingModel="private")
    define(walled, "parent", {"size": summary("row", "sum", "size")})
    member = holder(walled, {"*": CRUD}, walled.south.organization)
    for author in walled.north, member:
        parents = create_many(author, "parent", [{}] * 600)
        rows = create_many(author, "row", [{"up": parent["id"]} for parent in parents])
        if author is walled.north:
            analyze()
    statements.clear()
    ok(member.patch(f"/data/row/{rows[0]['id']}", {"up": parents[1]["id"]}))
    ok(member.delete(f"/data/parent/{parents[1]['id']}"))
    reads = [line for _, plan in statements for line in re.findall("(?:Index Cond:|SEARCH|SCAN|Seq Scan) .*", plan)]
    assert len(reads) > 5
    assert [line for line in reads if not re.search(r"[( ](id|up_\d+) ?=", line)] == []
    assert [line for line in reads if "organization" not in line] == [], "others' rows with the same ids are read"


def test_a_batch_that_fills_a_small_table_stops_scanning_it(start_stack, postgres):
    url = postgres.create_database()
    stack, name = start_stack(database_url=url), url.rpartition("/")[2]
    define(stack, "row", {"name": "text", "up": lookup("row"), "below": summary("row", "count")})
    add_row(stack.operator, "row")
    postgres.admin("ANALYZE", name)
    real, scanned = Writer.apply, []

    def counted(self, run, **options):
        read = Sql("SELECT seq_tup_read FROM pg_stat_xact_user_tables WHERE relname ~ '^row_'")
        scanned.extend(self._statements.rows(read)[0] if "name" in run[0].data else ())
        return real(self, run, **options)

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(Writer, "apply", counted)
        # Each record that counts in the one before it begins a run.
        rows = [
            {},
            *[{"up": True}] * 20,
            *[{}] * 1_100,
            {"up": True},
            {"up": True, "name": "from"},
            *[{"up": True}] * 20,
        ]
        rows.append({"up": True, "name": "to"})
        create_many(stack.operator, "row", [row | {"up": {"$ref": n - 1}} if row else {} for n, row in enumerate(rows)])
    assert scanned[0] == scanned[1]


def test_each_organization_of_a_group_is_read_in_the_order_of_its_index(start_stack, database_url, analyze, statements):
    stack = start_stack(database_url=database_url, posture="group")
    define(stack, "row", {"size": "number"}, indexes=[{"fields": ["size"]}])
    user, late = new_user(stack, "user"), new_user(stack, "late")
    new_organization(user, "first")
    made = create_many(user, "row", [{"size": n % 700 or None} for n in range(1_500)])
    join(stack, user, new_organization(late, "second"), "owner")
    made += create_many(late, "row", [{"size": n % 900} for n in range(1_500)])
    analyze()
    ordered = [
        record["id"]
        for record in sorted(made, key=lambda record: (record["size"] is not None, record["size"], record["id"]))
    ]
    statements.clear()
    assert column(user, "row", "id", orderBy="size", limit=9) == ordered[:9]
    assert column(user, "row", "id", orderBy="-size", offset=3, limit=9) == ordered[::-1][3:12]
    assert column(user, "row", "id", limit=9) == [record["id"] for record in made[:9]]
    assert column(late, "row", "id", limit=9) == [record["id"] for record in made[1_500:1_509]]
    pages = [plan for text, plan in statements if "LIMIT" in text]
    assert [len(re.findall("Index Cond: .*organization|INDEX .*organization", plan)) for plan in pages] == [2, 2, 2, 1]
    assert not any(re.search(r"Sort Key: r0\S+ [^\n]*\n *->  (Seq|Bitmap|Index)|_pkey", plan) for plan in pages)


def test_the_rows_that_a_page_passes_over_are_not_summed_and_groups_are_made_once(stack, operator, statements):
    define(stack, "row", {"size": "number", "up": lookup("row"), "below": summary("row", "count")})
    create_many(operator, "row", [{"size": n, "up": {"$ref": 0} if n else None} for n in range(6)])
    statements.clear()
    assert column(operator, "row", "size", orderBy="-size", offset=4, limit=2) == [1, 0]
    assert ["count(" in text for text, _ in statements if "OFFSET ?" in text] == [False]
    statements.clear()
    assert (ok(query(operator, "row", groupBy=["size"], limit=2))["total"], len(statements)) == (6, 1)
    assert ok(query(operator, "row", groupBy=["size"], offset=9))["total"] == 6


def test_one_scan_of_a_list_of_lookups_serves_a_batch_of_deletes(stack, operator, statements):
    define(stack, "team", {"name": "text"})
    define(stack, "person", {"team": master("team")})
    define(stack, "note", {"people": lookup("person", multiple=True)})
    create_many(operator, "team", [{"id": name} for name in "abcd"])
    create_many(operator, "person", [{"id": name, "team": name.lower()} for name in "ABCD"])
    create_many(operator, "note", [{"people": list(names)} for names in ("AB", "DC", "D")])
    statements.clear()
    assert ok(operator.post("/data/team/deleteMany", {"ids": list("abc")}))["success"]
    assert len([text for text, _ in statements if "FROM note" in text and not re.search(r"\bid (=|IN)", text)]) == 1
    assert column(operator, "note", "people") == [[], ["D"], ["D"]]

    steps = [("delete", "person", "D", {}), ("create", "person", "D", {"team": "d"})]
    steps += [("create", "note", "n", {"people": ["D"]}), steps[0]]
    operations = [dict(zip(("action", "object", "id", "data"), step, strict=True)) for step in steps]
    ok(operator.post("/batch", {"operations": operations}))
    assert column(operator, "note", "people") == [[]] * 4


@pytest.mark.parametrize(("rule", "sums"), [("parent.size > 1", 0), ("parent.lines > 1", 3), ("parent.twice > 2", 3)])
def test_a_rule_that_reads_the_master_computes_its_summaries_only_if_it_needs_them(stack, statements, rule, sums):
    define(stack, "order", {"size": "number"})
    define(stack, "line", {"order": master("order")})
    twice = {"type": "formula", "expression": "record.lines * 2"}
    define(stack, "order", {"size": "number", "lines": summary("line", "count"), "twice": twice})
    define(stack, "line", {"order": master("order"), "note": {"type": "text", "requiredWhen": rule}})
    line = {"order": add_row(stack.operator, "order", size=1)["id"]}
    statements.clear()
    assert [stack.operator.post("/data/line", line).status_code for _ in range(3)] == [201, 201, 400 if sums else 201]
    assert len([text for text, _ in statements if "count(" in text]) == sums
