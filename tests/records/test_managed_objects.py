import pytest

from tests.support.items import P, add_row, an_artifact, an_object, install, lookup, rows
from tests.support.records import CRUD, define, delete, holder, master, patch
from tests.support.stack import ok, refused

LOG = {"managedBy": "append-only", "userActions": {"create": True}}


def denied(answer):
    return refused(answer, 403, "PERMISSION_DENIED")


def test_each_manager_leaves_users_its_own_writes_and_seeds_them_all(operator):
    open_to_all, closed = [201, 200, 200], [403, 403, 403]
    managers = dict.fromkeys(("platform", "config", "system-data"), open_to_all)
    managers |= dict.fromkeys(("engine-owned", "append-only", "better-auth"), closed)
    objects = [an_object(name.replace("-", "_")) | {"managedBy": name} for name in managers]
    seeds = [{"object": each["name"], "records": [{"name": "seeded"}]} for each in objects]
    install(operator, an_artifact(P, objects=objects, data=seeds))
    for each, statuses in zip(objects, managers.values(), strict=True):
        name = each["name"]
        [row] = rows(operator, name)
        answers = operator.post(f"/data/{name}", {}), patch(operator, name, row, name="a"), delete(operator, name, row)
        assert [answer.status_code for answer in answers] == statuses, name


def test_user_actions_open_no_identity_table_and_close_no_writable_object(stack, operator):
    define(stack, "login", {"name": "text"}, managedBy="better-auth", userActions={"create": True})
    denied(operator.post("/data/login", {}))
    define(stack, "setting", {"name": "text"}, managedBy="config", userActions={"create": False})
    add_row(operator, "setting")


def test_a_listed_api_method_that_a_managed_object_does_not_offer_is_not_served(stack, operator):
    keys = {"managedBy": "config", "userActions": {"delete": False}, "enable": {"apiMethods": ["create", "delete"]}}
    define(stack, "setting", {"name": "text"}, **keys)
    refused(delete(operator, "setting", add_row(operator, "setting")), 405, "METHOD_NOT_ALLOWED")


def test_no_batch_changes_an_append_only_record(stack, operator):
    define(stack, "log", {"name": "text"}, **LOG)
    member = holder(stack, {"log": CRUD})
    entry = add_row(member, "log", name="kept")
    change = {"id": entry["id"], "data": {"name": "changed"}}
    for user in (member, operator):
        denied(user.post("/data/log/updateMany", {"records": [change]}))
        denied(user.post("/data/log/deleteMany", {"ids": [entry["id"]]}))
        for action in ("update", "upsert", "delete"):
            denied(user.post("/data/log/batch", {"operation": action, "records": [change]}))
        for action in ("update", "delete"):
            denied(user.post("/batch", {"operations": [{"object": "log", "action": action, **change}]}))
    assert [row["name"] for row in rows(member, "log")] == ["kept"]


@pytest.mark.parametrize("link", [master("bill"), lookup("bill"), lookup("bill", multiple=True)])
def test_no_cascade_deletes_or_changes_an_append_only_record(stack, operator, link):
    define(stack, "bill", {"name": "text"})
    define(stack, "log", {"bill": link}, **LOG)
    logged, unlogged = add_row(operator, "bill"), add_row(operator, "bill")
    entry = add_row(operator, "log", bill=logged["id"])
    denied(delete(operator, "bill", logged))
    ok(delete(operator, "bill", unlogged))
    assert (rows(operator, "bill"), rows(operator, "log")) == ([logged], [entry])


def test_the_details_of_an_append_only_master_follow_the_callers_permission_on_it(stack):
    define(stack, "log", {"name": "text"}, **LOG)
    define(stack, "remark", {"log": master("log")}, sharingModel="controlled_by_parent")
    member = holder(stack, {"log": CRUD, "remark": CRUD})
    ok(delete(member, "remark", add_row(member, "remark", log=add_row(member, "log")["id"])))


def test_a_callers_permissions_leave_out_the_writes_that_are_closed(stack):
    define(stack, "log", {"name": "text"}, managedBy="append-only", userActions={"create": True})
    define(stack, "mirror", {"name": "text"}, managedBy="engine-owned")

    def allowed(objects):
        held = ok(holder(stack, objects).get("/auth/me/permissions"))["objects"]
        keys = ("allowRead", "allowCreate", "allowEdit", "allowDelete")
        return {name: [key for key in keys if held[name][key]] for name in ("log", "mirror") if name in held}

    assert allowed({"log": CRUD}) == {"log": ["allowRead", "allowCreate"]}
    assert allowed({"*": CRUD}) == {"log": ["allowRead", "allowCreate"], "mirror": ["allowRead"]}
