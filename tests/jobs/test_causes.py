"""Each way to change a row makes one event, which names its cause and stays in its organization."""

import pytest

from tests.support.artifacts import artifact, seed, send
from tests.support.events import feed
from tests.support.items import add_row
from tests.support.jobs import progress, start_import
from tests.support.people import activate, join, new_organization, new_user
from tests.support.records import delete, master
from tests.support.stack import ok

ORDER, LINE = "shop_order", "shop_line"
SHOP = artifact(
    "shop",
    objects=[
        {"name": name, "sharingModel": "public_read_write", "fields": {"name": {"type": "text"}, **more}}
        for name, more in ((ORDER, {}), (LINE, {"order": master(ORDER)}))
    ],
    data=[seed(ORDER, {"name": "seeded"})],
)


@pytest.mark.parametrize("posture", ["isolated", "group"])
def test_seeds_requests_imports_and_cascades_are_in_the_feed(start_stack, database_url, run_steps, posture):
    stack = start_stack(database_url=database_url, posture=posture)
    operator, south = stack.operator, new_user(stack, "south")
    own, other = new_organization(operator, "north"), new_organization(south, "south")
    operator.id = ok(operator.get("/auth/get-session"))["user"]["id"]
    join(stack, operator, other, "admin")
    activate(operator, own)
    ok(send(operator, SHOP))
    order = add_row(operator, ORDER, name="asked")
    job = start_import(operator, LINE, [{"name": "imported", "order": order["id"]}, {"name": "refused"}])
    across = start_import(operator, ORDER, [{"name": "across", "organization_id": other}])
    run_steps()
    ok(delete(operator, ORDER, order))

    events = feed(operator)
    assert sorted((each["cause"], each["action"], each["object"]) for each in events) == [
        ("cascade", "delete", LINE),
        ("import", "create", LINE),
        ("import", "create", ORDER),
        ("request", "create", ORDER),
        ("request", "delete", ORDER),
        ("seed", "create", ORDER),
    ]
    assert {(each["organizationId"], each["actorId"]) for each in events} == {(own, operator.id)}
    assert [progress(operator, each) for each in (job, across)] == [("succeeded", 1, 1), ("succeeded", 1, 0)]
    assert feed(south) == []
