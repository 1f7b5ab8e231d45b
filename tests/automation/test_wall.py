"""No hook, action or run of one organization reads or changes another's row, whoever starts it."""

import random
from itertools import product

import pytest

from tests.support import hooks
from tests.support.acting import acting
from tests.support.people import ORGANIZATION, join, new_organization, new_user
from tests.support.record_flows import a_step, on_change, settle
from tests.support.records import create_many, define, query
from tests.support.stack import ok

SCRIPT = """
const docs = ctx.api.object('doc'), {op, target, other} = ctx.input;
const keep = (found) => ctx.api.object('finding').insert({text: JSON.stringify(found)});
if (op === 'get') await keep(await docs.findOne({where: {id: target}}));
if (op === 'list') await keep(await docs.find({}));
if (op === 'update') await docs.update({id: target, mark: ctx.input.mark});
if (op === 'update_all') await docs.update({mark: ctx.input.mark}, {where: {size: 1}, multi: true});
if (op === 'delete') await docs.delete({where: {id: target}});
if (op === 'plant') await docs.insert({size: 1, organization_id: other});
if (op === 'link') await keep(await docs.insert({size: 1, parent: target}));
"""
BODY = {"language": "js", "source": SCRIPT, "capabilities": ["api.read", "api.write"]}
KEEP = a_step("create_record", objectName="finding", fields={"text": "found {found}"})
ONE, MARK = {"objectName": "doc", "filter": {"id": "{target}"}}, {"mark": "{mark}"}
STEPS = {
    "get": [a_step("get_record", **ONE, outputVariable="found"), KEEP],
    "list": [a_step("get_record", objectName="doc", filter={"size": 1}, limit=200, outputVariable="found"), KEEP],
    "update": [a_step("update_record", **ONE, fields=MARK)],
    "update_all": [a_step("update_record", objectName="doc", filter={"size": 1}, fields=MARK, multi=True)],
    "delete": [a_step("delete_record", **ONE)],
    "plant": [a_step("create_record", objectName="doc", fields={"size": 1, "organization_id": "{other}"})],
    "link": [a_step("create_record", objectName="doc", fields={"parent": "{target}"}, outputVariable="found"), KEEP],
}
HOOKS = {
    "hook_inherit": {},
    "hook_system": {"runAs": "system"},
    "hook_async": {"runAs": "system", "events": ["afterInsert"], "async": True},
}
KINDS = (*HOOKS, "action", "flow_user", "flow_system")


def install(stack):
    define(stack, "doc", {"size": "number", "mark": "text", "parent": {"type": "lookup", "reference": "doc"}})
    define(stack, "finding", {"text": "textarea"})
    define(stack, "order", dict.fromkeys(("kind", "op", "target", "other", "mark"), "text"))
    for name, keys in HOOKS.items():
        hook = {"object": "order", "events": ["beforeInsert"], "body": BODY} | keys
        ok(stack.operator.put(f"/meta/hook/{name}", hook | {"name": name, "condition": f"record.kind == '{name}'"}))
    action = {"name": "obey", "label": "Obey", "objectName": "order", "type": "script", "body": BODY}
    ok(stack.operator.put("/meta/action/obey", action))
    for (op, steps), rights in product(STEPS.items(), ("user", "system")):
        condition = f"kind == 'flow_{rights}' && op == '{op}'"
        on_change(stack, f"{op}_{rights}", "order", "after-create", *steps, run_as=rights, condition=condition)


@pytest.mark.parametrize("posture", ["isolated", "group"])
def test_logic_stays_in_its_organization(start_stack, posture):
    """On SQLite, where no wall of the database's own stands behind Tenon's."""
    stack, chance = start_stack(posture=posture), random.Random(posture)
    install(stack)
    organizations = [new_organization(stack.operator, name) for name in ("north", "south")]
    admin = new_user(stack, "admin")
    for each in organizations:
        join(stack, admin, each, "admin")
        create_many(acting(stack, each, system=True), "doc", [{"size": 1}] * 8)

    def rows(organization):
        system = acting(stack, organization, system=True)
        return {name: ok(query(system, name, limit=1000))["records"] for name in ("doc", "finding")}

    effective = set()
    for number, (kind, op) in enumerate(product(KINDS, STEPS)):
        home, other = chance.sample(organizations, 2)
        caller, own, foreign = chance.choice([admin, stack.operator]), rows(home), rows(other)
        # Under `group`, a record may be written to an organization that is not the active one.
        active = chance.choice(organizations) if posture == "group" and kind != "action" else home
        ok(caller.post(f"{ORGANIZATION}/set-active", {"organizationId": active}))
        for docs in (foreign["doc"], own["doc"]):
            order = {"kind": kind, "op": op, "target": chance.choice(docs)["id"], "other": other, "mark": f"m{number}"}
            if kind == "action":
                answer = caller.post("/actions/order/obey", {"params": order})
            else:
                answer = caller.post("/data/order", order | {"organization_id": home})
            assert answer.status_code < 500, answer.text
        hooks.settle(stack)
        settle(stack)

        assert rows(other) == foreign, (kind, op)
        left = rows(home)
        assert not any(doc["id"] in str(left) for doc in foreign["doc"]), (kind, op)
        if left != own:
            effective.add((kind, op))
    assert effective >= set(product(KINDS, STEPS.keys() - {"plant"}))
