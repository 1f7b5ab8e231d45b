"""A state machine has no way around it."""

from tests.support.items import add_row, problems
from tests.support.records import column, define, patch, save_object
from tests.support.released import earlier_rules
from tests.support.stack import ok, refused

OPTIONS = [{"value": state, "label": state} for state in ("new", "done")]
FIELDS = {"name": "text", "state": {"type": "select", "options": OPTIONS}}


def machine(**transitions):
    rule = {"name": "moves", "type": "state_machine", "field": "state", "message": "No.", "initialStates": ["new"]}
    return [rule | {"transitions": transitions}]


def codes(answer):
    return [each["code"] for each in refused(answer, 400, "VALIDATION_FAILED")["fields"]]


def test_a_blank_is_no_way_from_one_state_to_another(stack, operator):
    define(stack, "ticket", FIELDS, validations=machine(new=["done"], done=[]))
    ticket = add_row(operator, "ticket", name="a")
    assert codes(patch(operator, "ticket", ticket, state="done")) == ["invalid_initial_state"]
    for state in "new", "done":
        ok(patch(operator, "ticket", ticket, state=state))
    for blank in None, "", " ":
        assert codes(patch(operator, "ticket", ticket, state=blank)) == ["invalid_transition"]
    ok(patch(operator, "ticket", ticket, name="b"))
    assert column(operator, "ticket", "state") == ["done"]


def test_a_misspelt_state_is_refused_and_a_stored_one_is_listed(stack):
    misspelt = machine(new=["done"], doen=[])
    answer = refused(save_object(stack, "ticket", FIELDS, validations=misspelt), 422, "INVALID_METADATA")
    assert [(each["path"], each["code"]) for each in answer["issues"]] == [
        ("validations[0].transitions", "invalid_option")
    ]
    with earlier_rules(stack):
        define(stack, "ticket", FIELDS, validations=misspelt)
    [problem] = problems(stack)
    assert "'doen'" in problem
    define(stack, "ticket", FIELDS, validations=machine(new=["done"], done=[], former=["new"]))
    assert problems(stack) == []
