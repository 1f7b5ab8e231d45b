import pytest

from tenon_model.items.types import ALL_TYPES
from tests.support.items import an_object, names, put, rows, save, stored
from tests.support.people import activate, grant, new_organization, new_user
from tests.support.stack import example, ok, refused


@pytest.fixture(params=["group", "isolated"])
def stack(request, start_stack):
    return start_stack(posture=request.param, artifacts=[example("library")])


def test_the_system_and_an_operator_without_an_organization_write(stack, operator):
    assert ok(operator.get("/auth/me/permissions"))["tenantId"] is None
    save(operator, "object", an_object("gadget"))
    assert names(operator, "object") == ["gadget", "library_author", "library_book", "library_loan"]
    assert [commit["actor"] == "system" for commit in ok(operator.get("/changes"))["commits"]] == [True, False]
    new_organization(operator, "first")
    assert rows(operator, "library_book") == []  # the system has no organization to put sample rows in


def test_not_even_every_capability_everywhere_lets_another_write_any_type(stack, operator):
    owner = new_user(stack, "owner")
    activate(owner, new_organization(owner, "first"))
    ok(grant(operator, owner, "admin_full_access"), 201)
    before = stored(stack)
    for kind in ALL_TYPES:
        for mode in ("publish", "draft"):
            error = refused(put(owner, kind, {"name": "any", "extend": "any"}, mode=mode), 403, "FORBIDDEN")
            assert "metadata, so only the platform operator" in error["message"]
    refused(owner.put("/meta/object/any", content="{not json", nonsense=1), 403, "FORBIDDEN")
    refused(owner.post("/data/sys_metadata", {"type": "page", "name": "any"}), 405, "METHOD_NOT_ALLOWED")
    assert stored(stack) == before

    refusals = ok(operator.get("/audit", action="write_refused", limit=1000))["entries"]
    assert len(refusals) == 2 * len(ALL_TYPES) + 1
    assert {entry["actorId"] for entry in refusals} == {owner.id}


def test_a_member_sees_neither_hidden_fields_nor_drafts_nor_the_past(stack, operator):
    member = new_user(stack, "member")
    save(
        operator,
        "permission",
        {"name": "guest", "isDefault": True, "fields": {"library_author.born": {"readable": False}}},
    )
    save(operator, "page", {"name": "home", "label": "Live"})
    save(operator, "page", {"name": "home", "label": "Draft"}, mode="draft")

    whole, masked = (client.get("/meta/object/library_author") for client in (operator, member))
    assert ok(whole)["item"]["fields"].keys() - ok(masked)["item"]["fields"].keys() == {"born"}
    assert (
        member.get("/meta/object/library_author", headers={"If-None-Match": whole.headers["ETag"]}).status_code == 200
    )
    assert "born" not in ok(member.get("/meta/object"))["items"][0]["fields"]
    assert "library_author.born" not in names(member, "field")
    for path in ("/meta/field/library_author.born", "/meta/field/library_author.born/references"):
        refused(member.get(path), 404, "RESOURCE_NOT_FOUND")
    for asked in ({"state": "draft"}, {"preview": "draft"}):
        assert ok(member.get("/meta/page/home", **asked))["item"]["label"] == "Live"
    assert ok(member.get("/meta/page", preview="draft"))["items"][0]["label"] == "Live"
    refused(member.get("/meta/page/home", revision=1), 403, "FORBIDDEN")
