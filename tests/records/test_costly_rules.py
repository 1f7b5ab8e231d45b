"""A pattern that explodes costs a call a bounded time, however many records it meets."""

import pytest

from tenon_model import patterns
from tests.support.records import column, create_many, define
from tests.support.stack import ok

EXPLODING, COSTLY = "^(?=a)(a|aa)+$", "a" * 200 + "!"


@pytest.fixture
def allowed(monkeypatch):
    """The seconds that each match was given. A call's budget is spent by its first costly one."""
    seconds, is_in = [], patterns.Pattern.is_in

    def recording(pattern, text, budget):
        seconds.append(budget.seconds)
        return is_in(pattern, text, budget)

    monkeypatch.setattr(patterns, "_CALL_SECONDS", 0.01)
    monkeypatch.setattr(patterns.Pattern, "is_in", recording)
    return seconds


def test_the_records_of_a_batch_share_a_budget_and_ordinary_values_still_pass(stack, operator, allowed):
    rule = {"type": "format", "name": "shape", "field": "name", "regex": EXPLODING, "message": "Only a"}
    define(stack, "word", {"name": "text"}, validations=[rule])
    records = [{"data": {"name": name}} for name in (COSTLY, COSTLY, "aa")]
    batch = {"operation": "create", "records": records, "options": {"continueOnError": True}}
    assert [each["success"] for each in ok(operator.post("/data/word/batch", batch))["results"]] == [False, False, True]
    assert (allowed[0], set(allowed[1:])) == (0.1, {0.001})


def test_the_formulas_of_a_page_share_a_budget(stack, operator, allowed):
    fits = {"type": "formula", "expression": f"record.name.matches('{EXPLODING}')"}
    define(stack, "word", {"name": "text", "fits": fits})
    create_many(operator, "word", [{"name": name} for name in (COSTLY, COSTLY, "aa")])
    allowed.clear()
    assert column(operator, "word", "fits") == [None, None, True]
    assert allowed == [0.1, 0.001, 0.001]
