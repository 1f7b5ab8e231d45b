"""Not even a forced revert makes a managed package hold what it did not ship."""

import pytest

from tests.support.items import (
    P,
    a_flow,
    a_view,
    an_artifact,
    an_object,
    create_package,
    install,
    item,
    names,
    save,
    stored,
)
from tests.support.stack import ok, refused

VIEW = "/meta/view/gadget.all"


def ship(operator, version, *views):
    return install(operator, an_artifact(P, version, objects=[an_object("gadget")], viewItems=list(views)))


def revert(operator, written, force=True):
    return operator.post(f"/packages/{P}/commits/{written['commitId']}/revert", force=force)


def exported(operator):
    return ok(operator.get(f"/packages/{P}/export"))


@pytest.mark.parametrize("versions", [("1.0.0", "2.0.0", "3.0.0"), ("1.0.0", "1.0.0", "1.0.0")])
def test_reverting_an_older_upgrade_needs_force_and_brings_back_the_whole_release_before_it(operator, versions):
    kept, added = a_view("gadget.kept"), a_view("gadget.added")
    ship(operator, versions[0], a_view("gadget.all"), a_view("gadget.dropped"), kept)
    first = exported(operator)
    upgrade = ship(operator, versions[1], a_view("gadget.all"), a_view("gadget.dropped"), kept, added)
    save(operator, "view", kept | {"label": "Ours"})
    ship(operator, versions[2], a_view("gadget.all", label="Third"), a_view("gadget.late"), kept, added)
    third = exported(operator)

    listed = refused(revert(operator, upgrade, force=False), 409, "METADATA_CONFLICT")["items"]
    assert {each["name"] for each in listed} - {P} == {"gadget.all", "gadget.dropped", "gadget.late"}
    reverted = ok(revert(operator, upgrade))
    assert (exported(operator), item(operator, "view", "gadget.kept")["label"]) == (first, "Ours")
    ok(revert(operator, reverted, force=False))
    assert exported(operator) == third


def test_reverting_an_install_or_an_uninstall_leaves_nothing_of_a_later_release(operator):
    arrival = ship(operator, "1.0.0", a_view("gadget.all"))
    first = exported(operator)
    removal = ok(operator.delete(f"/marketplace/install-local/{P}"))
    ship(operator, "2.0.0", a_view("gadget.late"))
    ok(revert(operator, removal))
    assert exported(operator) == first
    ship(operator, "2.0.0", a_view("gadget.late"))
    ok(revert(operator, arrival))
    assert (names(operator, "view"), ok(operator.get("/packages"))["packages"]) == ([], [])


def test_a_managed_package_that_returns_in_place_of_an_authored_one_keeps_none_of_its_items(operator):
    create_package(operator, P)
    authored = save(operator, "page", {"name": "home", "label": "Home"}, P)
    ok(operator.delete(f"/packages/{P}"))
    ship(operator, "1.0.0")
    first = exported(operator)
    rollback = ok(operator.post(f"/packages/{P}/rollback", {"commitId": authored["commitId"]}))
    save(operator, "page", {"name": "later", "label": "Later"}, P)
    ok(revert(operator, rollback))
    assert exported(operator) == first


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


def test_a_package_that_returns_has_the_same_named_as_not_run_as_at_its_install(operator):
    arrival = install(operator, an_artifact(P, flows=[a_flow("restock")], requires=["ui"]))
    named = ok(revert(operator, ok(operator.delete(f"/marketplace/install-local/{P}"))))["plan"]["notRun"]
    assert sorted(named, key=str) == sorted(arrival["plan"]["notRun"], key=str)
    assert {each["name"] for each in named} == {"requires"}


def test_a_package_that_never_was_has_no_page_of_commits(operator):
    refused(operator.get(f"/packages/{P}/commits", before=5), 404, "RESOURCE_NOT_FOUND")
    ship(operator, "1.0.0")
    assert ok(operator.get(f"/packages/{P}/commits", before=1))["commits"] == []
