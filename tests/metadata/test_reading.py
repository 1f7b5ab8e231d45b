import pytest

from tenon_metadata.servicers.reading import ItemReads
from tests.support.items import (
    P,
    a_view,
    an_artifact,
    an_object,
    create_package,
    install,
    item,
    lookup,
    names,
    revision,
    save,
)
from tests.support.stack import ok, refused

HOME = {"name": "home", "label": "Then"}


@pytest.mark.parametrize("change", ["save", "delete"])
def test_a_commit_that_lands_during_a_read_of_the_past_does_not_show_in_it(operator, monkeypatch, change):
    save(operator, "page", HOME)
    then = revision(operator)

    def commit_first(*arguments):
        monkeypatch.undo()
        if change == "save":
            save(operator, "page", HOME | {"label": "Now"})
        else:
            ok(operator.delete("/meta/page/home"))
        names(operator, "page")  # takes the registry past the revision that the read saw
        ItemReads._complete(*arguments)

    monkeypatch.setattr(ItemReads, "_complete", commit_first)
    assert item(operator, "page", "home", revision=then)["label"] == "Then"


@pytest.mark.parametrize("change", ["save", "delete"])
def test_the_layers_are_of_one_revision_though_a_commit_lands_during_the_read(operator, monkeypatch, change):
    save(operator, "page", HOME)

    def commit_afterwards(*arguments):
        monkeypatch.undo()
        served = ItemReads._served(*arguments)
        if change == "save":
            save(operator, "page", HOME | {"label": "Now"})
        else:
            ok(operator.delete("/meta/page/home"))
        return served

    monkeypatch.setattr(ItemReads, "_served", commit_afterwards)
    answer = operator.get("/meta/page/home/layers")
    if change == "save":
        assert [ok(answer)[layer]["label"] for layer in ("overlay", "effective")] == ["Now", "Now"]
    else:
        refused(answer, 404, "RESOURCE_NOT_FOUND")


def test_a_lock_that_arrives_beneath_an_overlay_changes_the_etag(operator):
    view, path = a_view("gadget.all"), "/meta/view/gadget.all"

    def ship(version, lock):
        shipped = view | {"protection": {"lock": lock, "reason": "Audited"}}
        install(operator, an_artifact(P, version, objects=[an_object("gadget")], viewItems=[shipped]))

    ship("1.0.0", "none")
    save(operator, "view", view | {"label": "Ours"})
    etag = operator.get(path).headers["ETag"]
    ship("2.0.0", "full")
    assert ok(operator.get(path, headers={"If-None-Match": etag}))["editable"] is False


def test_the_etag_of_a_shipped_item_and_of_its_overlay_is_the_version(operator):
    install(operator, an_artifact(P, objects=[an_object("gadget")], viewItems=[a_view("gadget.all")]))
    shipped = operator.get("/meta/view/gadget.all")
    assert shipped.headers["ETag"] == f'"{ok(shipped)["version"]}"'
    version = save(operator, "view", a_view("gadget.all", label="Ours"))["version"]
    assert operator.get("/meta/view/gadget.all").headers["ETag"] == f'"{version}"'


def test_the_etag_changes_when_an_upgrade_ships_what_the_overlay_held(operator):
    view, path = a_view("gadget.all", label="Ours"), "/meta/view/gadget.all"
    install(operator, an_artifact(P, objects=[an_object("gadget")], viewItems=[a_view("gadget.all")]))
    save(operator, "view", view)
    etag = operator.get(path).headers["ETag"]
    install(operator, an_artifact(P, "2.0.0", objects=[an_object("gadget")], viewItems=[view]))
    assert ok(operator.get(path, headers={"If-None-Match": etag}))["resettable"] is False


def test_the_etag_changes_when_an_authored_item_comes_back_installed(operator):
    create_package(operator, P)
    save(operator, "page", HOME, P)
    etag = operator.get("/meta/page/home").headers["ETag"]
    ok(operator.delete(f"/packages/{P}"))
    install(operator, an_artifact(P, pages=[HOME]))
    assert ok(operator.get("/meta/page/home", headers={"If-None-Match": etag}))["item"]["_provenance"] == "package"


def test_references_do_not_name_a_field_that_the_reader_may_not_read(stack, operator):
    save(operator, "object", an_object("person"))
    save(operator, "object", an_object("case", author=lookup("person"), informant=lookup("person")))
    save(operator, "object_extension", {"extend": "case", "fields": {"suspect": lookup("person")}})
    hidden = {f"case.{field}": {"readable": False, "editable": False} for field in ("informant", "suspect")}
    save(operator, "permission", {"name": "all", "label": "All", "isDefault": True, "objects": {}, "fields": hidden})
    account = {"email": "member@example.com", "password": "a long password", "mustChangePassword": False}
    assert operator.post("/auth/admin/create-user", account).is_success
    member = stack.sign_in(account["email"], account["password"])

    def fields_seen(client):
        found = ok(client.get("/meta/object/person/references"))["references"]
        return sorted(each["path"].split(".")[1] for each in found)

    assert fields_seen(operator) == ["author", "informant", "suspect"]
    assert fields_seen(member) == ["author"]
