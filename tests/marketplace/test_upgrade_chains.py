"""However an environment got to a version, it has that version's definitions."""

import copy
import itertools
import random

import pytest

from tests.support.artifacts import INSTALL, artifact, seed, send
from tests.support.items import a_flow, a_view, an_object, problems, put
from tests.support.stack import ok

SHOP = "/packages/com.example.shop"
KINDS = ("text", "number", "boolean", "date", "textarea")


def history(chance):
    """Versions of one package, whose objects and fields come, go, return, and change name, type and order."""
    objects, fresh = {}, (f"field_{number}" for number in itertools.count())
    for major in range(1, 9):
        for _ in range(4):
            name = f"shop_{chance.choice('abc')}"
            fields = objects.setdefault(name, {})
            field, step = chance.choice([*fields, None]), chance.random()
            if step < 0.08:
                del objects[name]
            elif field is None or step < 0.3:
                fields[chance.choice(["one", "two", "three"])] = {"type": chance.choice(KINDS)}
            elif step < 0.55:
                moved = fields.pop(field)
                claimed = {name for other in fields.values() for name in other.get("renamedFrom", ())}
                earlier = [name for name in (field, *moved.get("renamedFrom", ())) if name not in claimed]
                fields[next(fresh)] = moved | ({"renamedFrom": earlier} if earlier else {})
            elif step < 0.8:
                fields[field] = fields[field] | {"type": chance.choice(KINDS)}
            else:
                del fields[field]
        yield version(chance, major, copy.deepcopy(objects))


def version(chance, major, objects):
    def some(values):
        return chance.sample(list(values), chance.randint(0, len(values)))

    samples = {"text": "12", "textarea": "words", "number": 1, "boolean": True, "date": "2030-01-31"}
    return artifact(
        "shop",
        f"{major}.0.0",
        objects=[an_object(name, **fields) for name, fields in objects.items()],
        viewItems=[a_view(f"{name}.all", *some(objects[name])) for name in some(objects)],
        flows=[a_flow(name, label=f"Flow {chance.randint(1, 2)}") for name in some(["first", "second"])],
        permissions=[
            {"name": "shop_user", "label": "User", "objects": {name: {"allowRead": True} for name in some(objects)}}
        ],
        data=[
            seed(
                name,
                {
                    "name": f"row {chance.randint(1, 3)}",
                    **{key: samples[each["type"]] for key, each in objects[name].items()},
                },
            )
            for name in some(objects)
        ],
        **{key: [major] for key in some(["requires"])},
    )


def definitions(client):
    served = {
        kind: ok(client.get(f"/meta/{kind}"))["items"] for kind in ("object", "view", "flow", "permission", "seed")
    }
    field_order = [list(each["fields"]) for each in served["object"]]
    return served, field_order, ok(client.get(f"{SHOP}/export"))


@pytest.mark.parametrize("number", range(6))
def test_any_chain_of_upgrades_gives_the_definitions_of_a_fresh_install(start_stack, stack, number):
    chance = random.Random(number)
    *earlier, last = history(chance)
    for each in (*(each for each in earlier if chance.random() < 0.6), last):
        ok(send(stack.operator, each, force=True))
    fresh = start_stack().operator
    ok(send(fresh, last))
    assert definitions(stack.operator) == definitions(fresh)
    assert problems(stack) == []


def held(client):
    """The release that the package holds, or None if it is not installed."""
    answer = client.get(f"{SHOP}/export")
    return None if answer.status_code == 404 else ok(answer)


def customise(client, chance):
    """Makes, takes away or rolls back an overlay, or flips a switch. The answer may be a refusal."""
    view = f"shop_{chance.choice('abc')}.all"
    return chance.choice(
        [
            lambda: put(client, "view", a_view(view, label=f"Ours {chance.random()}"), "com.example.shop"),
            lambda: client.delete(f"/meta/view/{view}"),
            lambda: client.post(f"/meta/view/{view}/rollback", {"toVersion": chance.randint(1, 3)}),
            lambda: client.post("/meta/object/shop_a/rollback", {"toVersion": chance.randint(1, 3)}),
            lambda: client.post("/automation/first/toggle", {"enabled": chance.random() < 0.5}),
            lambda: client.patch(f"{SHOP}/{chance.choice(['enable', 'enable', 'disable'])}"),
        ]
    )()


@pytest.mark.parametrize("number", range(4))
def test_whatever_is_reverted_or_rolled_back_a_managed_package_holds_exactly_one_release(stack, operator, number):
    chance = random.Random(number)
    releases = [each | {"data": []} for each in history(chance)]
    for each in releases[::2]:  # an artifact that is sent may change under one version
        each["manifest"]["version"] = "1.0.0"
    commits, now, undone = {}, None, 0
    for _ in range(70):
        step, expected = chance.random(), now
        commit_id, (before, after) = chance.choice([*commits.items()] or [("none", (None, None))])
        if step < 0.25 or not commits:
            answer = send(operator, chance.choice(releases), force=True)
            expected = held(operator)
        elif step < 0.3:
            answer, expected = operator.delete(f"{INSTALL}/com.example.shop"), None
        elif step < 0.6:
            answer = customise(operator, chance)
        elif step < 0.7:
            answer, expected = operator.post(f"{SHOP}/rollback", {"commitId": commit_id}), after
        else:
            answer = operator.post(f"{SHOP}/commits/{commit_id}/revert", force=chance.random() < 0.7)
            expected = now if before == after else before
            undone += answer.is_success and before != after != now
        assert answer.status_code < 500, answer.text
        expected = expected if answer.is_success else now
        assert held(operator) == expected
        if answer.is_success and (made := ok(answer).get("commitId")):
            commits[made] = (now, expected)
        now = expected
    assert (undone > 0, problems(stack)) == (True, [])
