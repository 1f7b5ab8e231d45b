import pytest

from tests.support.items import P, Q, a_view, an_artifact, an_object, create_package, install, item, put, save
from tests.support.stack import ok, refused

SHIPPED = {
    "view": a_view("gadget.all"),
    "dashboard": {"name": "sales", "label": "Sales", "widgets": []},
    "report": {"name": "sales", "label": "Sales"},
    "email_template": {"name": "sales", "label": "Sales", "subject": "Hello"},
    "translation": {"name": "sales", "label": "Sales"},
}
KEYS = {"view": "viewItems", "email_template": "emailTemplates"}


def ship(operator, **extra):
    lists = {KEYS.get(kind, f"{kind}s"): [body | extra] for kind, body in SHIPPED.items()}
    install(operator, an_artifact(P, objects=[an_object("gadget")], pages=[{"name": "home"}], **lists))


def test_the_five_overlayable_types_are_customised_and_reset_and_no_other(operator):
    ship(operator)
    for kind, body in SHIPPED.items():
        path = f"/meta/{kind}/{body['name']}"
        save(operator, kind, body | {"label": "Ours"})
        layers = ok(operator.get(f"{path}/layers"))
        assert [layers[layer]["label"] for layer in ("code", "overlay", "effective")] == [body["label"], "Ours", "Ours"]
        assert (layers["packageId"], layers["resettable"]) == (P, True)
        refused(operator.put(path, layers), 422, "INVALID_METADATA")

        assert [ok(operator.delete(path))["reset"] for _ in range(2)] == [True, False]
        assert item(operator, kind, body["name"])["label"] == body["label"]
        assert ok(operator.get(f"{path}/layers"))["overlay"] is None
    refused(put(operator, "page", {"name": "home", "label": "Ours"}), 403, "NOT_OVERRIDABLE")


def test_an_overlay_can_be_drafted_published_and_rolled_back_and_is_not_exported(operator):
    ship(operator)
    exported = ok(operator.get(f"/packages/{P}/export"))
    save(operator, "view", a_view("gadget.all", label="Ours"), mode="draft")
    assert item(operator, "view", "gadget.all")["label"] == "All"
    ok(operator.post(f"/packages/{P}/publish-drafts"))
    assert item(operator, "view", "gadget.all")["label"] == "Ours"
    assert ok(operator.get(f"/packages/{P}/export")) == exported
    ok(operator.post("/meta/view/gadget.all/rollback", {"toVersion": 1}))
    assert ok(operator.get("/meta/view/gadget.all/layers"))["overlay"] is None


def test_an_overlay_may_show_another_packages_extension_field_and_then_holds_it(operator):
    ship(operator)
    create_package(operator, Q, needs=[P])
    save(operator, "object_extension", {"extend": "gadget", "fields": {"colour": {"type": "text"}}}, Q)
    save(operator, "view", a_view("gadget.all", "colour"))
    assert "gadget.all" in refused(operator.delete(f"/packages/{Q}"), 409, "DELETE_RESTRICTED")["message"]


@pytest.mark.parametrize(
    ("lock", "saves", "deletes"),
    [("none", 200, 200), ("no-overlay", 403, 200), ("no-delete", 200, 403), ("full", 403, 403)],
)
def test_a_lock_blocks_what_it_names(start_stack, lock, saves, deletes):
    operator = start_stack().operator
    ship(operator, protection={"lock": lock, "reason": "Audited"})
    standing = ok(operator.get("/meta/view/gadget.all"))
    assert (standing["lock"], standing["editable"]) == (lock, saves == 200)
    answers = [put(operator, "view", a_view("gadget.all", label="Ours"), mode=mode) for mode in ("draft", "publish")]
    answers.append(operator.delete("/meta/view/gadget.all"))
    assert [answer.status_code for answer in answers] == [saves, saves, deletes]
    assert all(
        "Audited" in refused(answer, 403, "ITEM_LOCKED")["message"] for answer in answers if not answer.is_success
    )
