import pytest

from tests.support.artifacts import INSTALL, artifact, send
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
