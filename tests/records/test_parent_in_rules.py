import pytest

from tests.support.artifacts import artifact, seed, send
from tests.support.records import column, create_many, define, delete, master, patch, save_object, summary
from tests.support.stack import ok, refused


def rule(condition, **keys):
    return {"name": "rule", "type": "script", "condition": condition, "message": "No", **keys}


def define_lines(stack, *rules):
    amount = {"type": "formula", "expression": "record.qty * 2.5"}
    define(stack, "line", {"invoice": master("invoice"), "qty": "number", "amount": amount}, validations=list(rules))


@pytest.fixture(autouse=True)
def _invoices(stack):
    define(stack, "invoice", {"state": "text"})
    create_many(stack.operator, "invoice", [{"id": state, "state": state} for state in ("draft", "sent")])


def test_a_rule_sees_the_master_on_insert_update_and_delete(stack, operator):
    define_lines(stack, rule("parent.state == 'sent'", events=["insert", "update", "delete"]))
    refused(operator.post("/data/line", {"invoice": "sent"}), 400, "VALIDATION_FAILED")
    first, second = create_many(operator, "line", [{"invoice": "draft"}] * 2)
    refused(patch(operator, "line", first, invoice="sent"), 400, "VALIDATION_FAILED")
    ok(delete(operator, "line", first))
    ok(patch(operator, "invoice", {"id": "draft"}, state="sent"))
    refused(patch(operator, "line", second, qty=1), 400, "VALIDATION_FAILED")
    refused(delete(operator, "line", second), 400, "VALIDATION_FAILED")
    refused(delete(operator, "invoice", {"id": "draft"}), 400, "VALIDATION_FAILED")


def test_a_branch_sees_the_masters_summary_as_a_batch_moves_it(stack, operator):
    limit = rule("parent.total + record.amount > 6")
    define_lines(stack)
    define(stack, "invoice", {"state": "text", "total": summary("line", "sum", "amount")})
    define_lines(stack, {"name": "limit", "type": "conditional", "when": "parent.state == 'draft'", "then": limit})
    create_many(operator, "line", [{"invoice": "sent", "qty": 1}] * 3)
    refused(operator.post("/data/line/createMany", [{"invoice": "draft", "qty": 1}] * 3), 400, "VALIDATION_FAILED")
    create_many(operator, "line", [{"invoice": "draft", "qty": 1}] * 2)


def test_a_seeds_rows_pass_such_a_rule_too(operator):
    def app(*quantities):
        amount = {"type": "formula", "expression": "record.qty * 2.5"}
        fields = {"name": {"type": "text"}, "bill": master("shop_bill"), "qty": {"type": "number"}, "amount": amount}
        line = {"name": "shop_line", "fields": fields, "validations": [rule("parent.total + record.amount > 6")]}
        bill = {
            "name": "shop_bill",
            "fields": {"name": {"type": "text"}, "total": summary("shop_line", "sum", "amount")},
        }
        lines = [{"name": f"l{n}", "bill": "b", "qty": qty} for n, qty in enumerate(quantities)]
        return artifact(
            "shop", objects=[bill, line], data=[seed("shop_bill", {"name": "b"}), seed("shop_line", *lines)]
        )

    assert send(operator, app(1, 2)).status_code == 422
    ok(send(operator, app(1, 1)))
    assert column(operator, "shop_bill", "total") == [5]


def test_what_a_rule_reads_of_the_master_must_exist(stack):
    fields = {"invoice": master("invoice")}
    assert save_object(stack, "line", fields, validations=[rule("parent.nope == 1")]).status_code == 422
    assert save_object(stack, "line", {"qty": "number"}, validations=[rule("parent.state == 'a'")]).status_code == 422
    define_lines(stack, rule("parent.state == 'sent'"))
    refused(save_object(stack, "invoice", {"name": "text"}, {"force": "true"}), 409, "DELETE_RESTRICTED")
