import pytest

from tests.support.artifacts import (
    artifact,
    release,
    seed,
    send,
    stock,
)
from tests.support.items import a_view, an_object, lookup
from tests.support.stack import example, ok, refused

ORDER = an_object("shop_order", code={"type": "text", "unique": True}, parent=lookup("shop_order"))


@pytest.mark.parametrize(
    ("lists", "code", "cause"),
    [
        (
            {"objects": [an_object("shop_order", total={"type": "nope"})]},
            "INVALID_METADATA",
            "objects[0].fields.total.type",
        ),
        ({"objects": [an_object("order")]}, "NAMESPACE_PREFIX", "shop_"),
        ({"objects": [an_object("shop_a__b")]}, "NAMESPACE_PREFIX", "shop_a__b"),
        (
            {"objects": [ORDER], "viewItems": [a_view("shop_order.all", "missing")]},
            "INVALID_METADATA",
            "shop_order.missing",
        ),
        ({"objects": [an_object("shop_order", book=lookup("library_book"))]}, "INVALID_METADATA", "library_book"),
        (
            {"objectExtensions": [{"extend": "library_book", "fields": {"x": {"type": "text"}}}]},
            "INVALID_METADATA",
            "library_book",
        ),
        ({"objects": [ORDER], "data": [seed("shop_order", {"name": ["a"]})]}, "INVALID_METADATA", "records[0].name"),
        ({"objects": [ORDER], "data": [seed("shop_order", {"parent": "nobody"})]}, "INVALID_METADATA", "nobody"),
        ({"objects": [ORDER], "data": [seed("shop_order", {"code": "a"}, {"code": "a"})]}, "INVALID_METADATA", "code"),
    ],
)
def test_what_could_not_be_installed_is_not_released_whatever_this_environment_holds(start_stack, lists, code, cause):
    operator = start_stack(artifacts=[example("library")]).operator
    assert cause in refused(release(operator, artifact("shop", **lists)), 422, code)["message"]
    assert ok(operator.get("/marketplace/packages"))["total"] == 0


def test_a_release_is_judged_with_its_dependencies_as_the_catalog_has_them(operator):
    error = refused(release(operator, example("library-fines")), 422, "INVALID_METADATA")
    assert "no release of com.example.library" in error["message"]
    ok(send(operator, artifact("squatter", objects=[an_object("fines_fine")])))
    stock(operator, example("library"), example("library-fines"))
    clash = artifact(
        "shop",
        needs={"library": "^1"},
        objectExtensions=[{"extend": "library_book", "fields": {"title": {"type": "text"}}}],
    )
    assert refused(release(operator, clash), 409, "RESOURCE_CONFLICT")["field"] == "title"


def test_a_dependency_that_is_not_released_yet_is_an_advisory_if_nothing_refers_to_it(operator):
    [advisory] = ok(release(operator, artifact("shop", needs={"base": "^1"})))["advisories"]
    assert (advisory["code"], advisory["path"]) == ("dependency_not_released", "dependencies.com.example.base")


def test_a_release_whose_dependencies_exclude_each_other_is_refused(operator):
    stock(operator, artifact("base"), artifact("base", "2.0.0"), artifact("mid", needs={"base": "^1"}))
    error = refused(
        release(operator, artifact("shop", needs={"base": "^2", "mid": "*"})), 422, "DEPENDENCY_UNSATISFIED"
    )
    assert {"^1", "^2"} <= {each["range"] for each in error["unmet"]}
