"""Not even a forced revert makes a managed package hold what it did not ship."""

from tests.support.items import P, a_view, an_artifact, an_object, create_package, install, item, save, stored
from tests.support.stack import ok, refused

VIEW = "/meta/view/gadget.all"


def ship(operator, version, *views):
    install(operator, an_artifact(P, version, objects=[an_object("gadget")], viewItems=list(views)))


def revert(operator, written):
    return operator.post(f"/packages/{P}/commits/{written['commitId']}/revert", force="true")


def test_reverting_a_customisation_keeps_what_a_later_version_shipped(operator):
    ship(operator, "1.0.0", a_view("gadget.all", label="First"))
    customised = save(operator, "view", a_view("gadget.all", label="Ours"))
    ship(operator, "2.0.0", a_view("gadget.all", label="Second"))
    ok(revert(operator, customised))
    layers = ok(operator.get(f"{VIEW}/layers"))
    assert (layers["code"]["label"], layers["effective"]["label"]) == ("Second", "Second")


def test_a_customisation_does_not_return_to_an_item_that_is_now_locked_or_gone(operator):
    ship(operator, "1.0.0", a_view("gadget.all"))
    save(operator, "view", a_view("gadget.all", label="Ours"))
    reset = ok(operator.delete(VIEW))
    ship(operator, "2.0.0", a_view("gadget.all") | {"protection": {"lock": "full", "reason": "Audited"}})
    refused(revert(operator, reset), 403, "ITEM_LOCKED")
    ship(operator, "3.0.0")
    refused(revert(operator, reset), 409, "METADATA_CONFLICT")


def test_a_commit_of_an_authored_package_does_not_reach_a_managed_one_of_its_id(stack, operator):
    create_package(operator, P)
    save(operator, "page", {"name": "home", "label": "Home"}, P)
    deleted = ok(operator.delete("/meta/page/home"))
    ok(operator.delete(f"/packages/{P}"))
    ship(operator, "1.0.0")
    before = stored(stack)
    refused(revert(operator, deleted), 409, "METADATA_CONFLICT")
    assert stored(stack) == before


def test_an_overlay_does_not_return_to_an_authored_package_where_it_would_hide_every_save(operator):
    ship(operator, "1.0.0", a_view("gadget.all"))
    save(operator, "view", a_view("gadget.all", label="Ours"))
    reset = ok(operator.delete(VIEW))
    ok(operator.delete(f"/marketplace/install-local/{P}"))
    create_package(operator, P)
    save(operator, "object", an_object("gadget"), P)
    refused(revert(operator, reset), 409, "METADATA_CONFLICT")
    save(operator, "view", a_view("gadget.all", label="Mine"), P)
    assert item(operator, "view", "gadget.all")["label"] == "Mine"
