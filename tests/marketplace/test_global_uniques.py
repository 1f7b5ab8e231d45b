import pytest

from tenon_model.errors import Reason, TenonError
from tests.support.artifacts import INSTALL, artifact, installed, send
from tests.support.items import an_object, names
from tests.support.stack import ok, refused

ORDER = an_object("shop_order", code={"type": "text", "unique": "global"}, own={"type": "text", "unique": True})
FIRST = artifact("shop", objects=[ORDER])


def confirming(client, package, confirmed):
    return client.post(INSTALL, {"manifest": package, "confirmGlobalUniques": confirmed})


def unconfirmed(answer):
    assert answer.status_code == 409, answer.text
    error = answer.json()["error"]
    assert error["code"] == "UNIQUE_SCOPE_CONFIRMATION_REQUIRED"
    return [finding["id"] for finding in error["details"]["findings"]]


def test_under_isolated_each_unique_rule_across_organizations_is_confirmed_once(start_stack):
    operator = start_stack(posture="isolated").operator
    assert unconfirmed(send(operator, FIRST, force=True)) == ["shop_order:field:code"]
    assert unconfirmed(confirming(operator, FIRST, ["another"])) == ["shop_order:field:code"]
    refused(confirming(operator, FIRST, "yes"), 400, "INVALID_REQUEST")
    assert names(operator, "object") == []
    ok(confirming(operator, FIRST, ["shop_order:field:code"]))

    ok(send(operator, artifact("shop", "1.1.0", objects=[ORDER | {"label": "Order"}])))
    indexed = artifact(
        "shop", "1.2.0", objects=[ORDER | {"indexes": [{"fields": ["name", "own"], "unique": "global"}]}]
    )
    assert unconfirmed(send(operator, indexed)) == ["shop_order:index:name+own"]
    ok(confirming(operator, indexed, True))


@pytest.mark.parametrize("posture", ["single", "group"])
def test_other_postures_ask_for_no_confirmation(start_stack, posture):
    ok(send(start_stack(posture=posture).operator, FIRST))


def test_a_start_that_installs_one_needs_the_confirmation_once(start_stack):
    stack = start_stack(posture="isolated")
    with pytest.raises(TenonError) as refusal:
        stack.restart([FIRST])
    assert refusal.value.reason is Reason.UNIQUE_SCOPE_CONFIRMATION_REQUIRED
    stack.restart([FIRST], OS_CONFIRM_GLOBAL_UNIQUES="another, shop_order:field:code")
    stack.restart([artifact("shop", "1.1.0", objects=[ORDER | {"label": "Order"}])], OS_CONFIRM_GLOBAL_UNIQUES="")
    assert installed(stack.operator) == {"shop": "1.1.0"}
