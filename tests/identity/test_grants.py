import pytest

from tests.support.people import activate, grant, join, new_user, permissions
from tests.support.stack import ok, refused

SETS, POSITIONS, BINDINGS = (
    f"/data/sys_{name}" for name in ("user_permission_set", "user_position", "position_permission_set")
)


def save_set(operator, name="reader", capability="read_things", **more):
    ok(operator.put(f"/meta/permission/{name}", {"name": name, "systemPermissions": [capability], **more}))


def save_position(operator):
    ok(operator.put("/meta/position/clerk", {"name": "clerk", "label": "Clerk"}))


def holds(user, name="reader"):
    return name in permissions(user)["permissionSets"]


def test_a_set_is_saved_looked_up_granted_changed_and_taken_away(stack, operator):
    user = new_user(stack, "user")
    save_set(operator, label="Reader", objects={"sys_member": {"viewAllRecords": True}})
    found = ok(operator.get("/data/sys_permission_set", name="reader"))
    assert found["records"] == [{"id": "reader", "name": "reader", "label": "Reader", "stock": False}]
    made = ok(grant(operator, user, found["records"][0]["id"]), 201)
    held = permissions(user)
    assert (held["systemPermissions"], held["objects"]["sys_member"]["allowRead"]) == (["read_things"], True)
    assert ok(operator.get(f"{SETS}/{made['id']}")) == made
    assert ok(operator.get(SETS, user_id=user.id, permission_set_id="reader"))["records"] == [made["record"]]
    assert ok(operator.get(SETS, permission_set_id="other"))["total"] == 0

    save_set(operator, capability="write_things")
    assert permissions(user)["systemPermissions"] == ["write_things"]
    refused(operator.delete(f"{POSITIONS}/{made['id']}"), 404, "RECORD_NOT_FOUND")
    assert ok(operator.delete(f"{SETS}/{made['id']}"))["success"]
    assert not holds(user)


def test_a_set_that_is_deleted_and_made_again_revives_no_grant(stack, operator):
    user = new_user(stack, "user")
    save_set(operator)
    ok(grant(operator, user, "reader"), 201)
    ok(operator.delete("/meta/permission/reader"))
    assert not holds(user)
    save_set(operator)
    assert not holds(user)
    ok(grant(operator, user, "reader"), 201)
    assert holds(user)
    assert [record["live"] for record in ok(operator.get(SETS))["records"]] == [False, True]


def test_a_packages_set_is_granted_through_an_upgrade_but_not_through_a_reinstall(stack, operator):
    def artifact(version):
        manifest = {"id": "com.example.sets", "name": "Sets", "version": version, "type": "app"}
        return {"manifest": manifest, "permissions": [{"name": "reader", "label": version}]}

    user = new_user(stack, "user")
    stack.restart([artifact("1.0.0")])
    ok(grant(operator, user, "reader"), 201)
    stack.restart([artifact("1.1.0")])
    assert holds(user)
    ok(operator.delete("/marketplace/install-local/com.example.sets"))
    assert not holds(user)
    stack.restart([artifact("1.1.0")])
    assert ok(operator.get("/data/sys_permission_set", name="reader"))["total"] == 1
    assert not holds(user)


@pytest.mark.parametrize("remade", ["position/clerk", "permission/reader"])
def test_a_position_brings_its_bound_sets_while_both_keep_their_incarnations(stack, operator, remade):
    clerk, other = new_user(stack, "clerk"), new_user(stack, "other")
    save_set(operator)
    save_position(operator)
    binding = {"position_id": "clerk", "permission_set_id": "reader"}
    ok(operator.post(POSITIONS, {"user_id": clerk.id, "position": "clerk"}), 201)
    ok(operator.post(BINDINGS, binding), 201)
    refused(operator.post(BINDINGS, binding), 409, "UNIQUE_VIOLATION")
    assert (holds(clerk), holds(other), "clerk" in permissions(clerk)["positions"]) == (True, False, True)

    ok(operator.delete(f"/meta/{remade}"))
    save_set(operator)
    save_position(operator)
    assert not holds(clerk)
    assert [record["live"] for record in ok(operator.get(BINDINGS))["records"]] == [False]
    ok(operator.post(BINDINGS, binding), 201)
    assert holds(clerk) == (remade == "permission/reader")


def test_a_set_can_come_with_a_stock_position(walled, north):
    body = {"position_id": "org_admin", "permission_set_id": "viewer_readonly"}
    made = ok(walled.operator.post(BINDINGS, body), 201)
    assert (holds(north.admin, "viewer_readonly"), holds(north.member, "viewer_readonly")) == (True, False)
    assert ok(north.admin.get(f"{BINDINGS}/{made['id']}")) == made
    ok(walled.operator.delete(f"{BINDINGS}/{made['id']}"))
    assert not holds(north.admin, "viewer_readonly")


def test_a_grant_counts_from_its_start_until_just_before_its_end(time, stack, operator):
    user = new_user(stack, "user")
    ok(grant(operator, user, "viewer_readonly", valid_from=time.iso_in(10), valid_until=time.iso_in(20)), 201)
    refused(grant(operator, user, "viewer_readonly", valid_from=time.iso_in(19)), 409, "UNIQUE_VIOLATION")
    seen = []
    for seconds in (9.999, 0.001, 9.999, 0.001):
        time.passes(seconds)
        seen.append(holds(user, "viewer_readonly"))
    assert seen == [False, True, True, False]
    ok(grant(operator, user, "viewer_readonly"), 201)


def test_a_scoped_grant_counts_only_while_its_organization_is_active(walled, north, south):
    user = join(walled, north.member, south.id)
    ok(grant(walled.operator, user, "admin_full_access", north.id), 201)
    ok(grant(walled.operator, user, "viewer_readonly"), 201)
    for active in (south.id, None, north.id):
        activate(user, active)
        assert (holds(user, "admin_full_access"), holds(user, "viewer_readonly")) == (active == north.id, True)


def test_a_stock_organization_admin_reads_grants_and_makes_none_beyond_their_own_access(walled, north):
    made = ok(grant(walled.operator, north.member, "viewer_readonly", north.id), 201)
    assert ok(north.owner.get(SETS))["records"] == [made["record"]]
    answer = grant(north.owner, north.owner, "admin_full_access", north.id)
    assert "manage_users" in refused(answer, 403, "PERMISSION_DENIED")["message"]
    refused(north.member.get(SETS), 403, "PERMISSION_DENIED")


@pytest.mark.parametrize("scoped", [True, False])
def test_under_a_wall_a_holder_of_manage_users_stays_inside_their_organization(walled, north, south, scoped):
    holder, operator = north.member, walled.operator
    ok(grant(operator, holder, "admin_full_access", north.id if scoped else None), 201)
    foreign = [ok(grant(operator, south.owner, "viewer_readonly", scope), 201)["id"] for scope in (south.id, None)]
    join(walled, holder, south.id)
    activate(holder, north.id)

    ok(grant(holder, north.admin, "viewer_readonly", north.id), 201)
    assert {record["organization_id"] for record in ok(holder.get(SETS))["records"]} == {north.id}
    assert ok(holder.get(SETS, organization_id=south.id))["records"] == []
    for answer in (
        grant(holder, holder, "organization_admin"),
        grant(holder, holder, "organization_admin", ""),
        grant(holder, holder, "unknown", south.id),
        holder.post(POSITIONS, {"user_id": holder.id, "position": "unknown"}),
        holder.post(BINDINGS, {"position_id": "everyone", "permission_set_id": "admin_full_access"}),
        holder.delete(f"{BINDINGS}/unknown"),
    ):
        refused(answer, 403, "PERMISSION_DENIED")
    refused(grant(holder, south.owner, "viewer_readonly", north.id), 400, "VALIDATION_FAILED")
    for grant_id in foreign:
        refused(holder.delete(f"{SETS}/{grant_id}"), 404, "RECORD_NOT_FOUND")
    refused(holder.put("/meta/permission/mine", {"name": "mine"}), 403, "FORBIDDEN")

    activate(holder, None)
    refused(grant(holder, holder, "organization_admin"), 403, "PERMISSION_DENIED")


def test_a_flawed_grant_names_the_field_at_fault(stack, operator):
    user = new_user(stack, "user")
    good = {"user_id": user.id, "permission_set_id": "viewer_readonly"}
    instant = "2030-01-01T00:00:00Z"
    for route, body, field in (
        (SETS, good | {"user_id": "nobody"}, "user_id"),
        (SETS, good | {"permission_set_id": "Not a set"}, "permission_set_id"),
        (SETS, {"user_id": user.id}, "permission_set_id"),
        (SETS, good | {"organization_id": ""}, "organization_id"),
        (SETS, good | {"valid_from": instant, "valid_until": instant}, "valid_until"),
        (POSITIONS, {"user_id": user.id, "position": "platform_admin"}, "position"),
        (BINDINGS, {"position_id": "none", "permission_set_id": "viewer_readonly"}, "position_id"),
    ):
        assert refused(operator.post(route, body), 400, "VALIDATION_FAILED")["fields"][0]["field"] == field
    assert [ok(operator.get(route))["total"] for route in (SETS, POSITIONS, BINDINGS)] == [0, 0, 0]


def test_what_there_is_to_grant_is_listed_by_name_a_page_at_a_time(operator):
    save_position(operator)
    page = ok(operator.get("/data/sys_position", top=2))
    assert [(record["id"], record["stock"]) for record in page["records"]] == [("clerk", False), ("everyone", True)]
    assert (page["object"], page["total"], page["hasMore"]) == ("sys_position", 6, True)
    assert not ok(operator.get("/data/sys_position", top=2, skip=4))["hasMore"]
