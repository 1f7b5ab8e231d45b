"""An item read at a past revision."""

from tenon_metadata.ledger.history import History
from tests.support.items import P, Q, R, a_view, an_artifact, an_object, install, item, revision, save
from tests.support.stack import ok


def options(*values):
    return [{"label": value, "value": value} for value in values]


def test_an_object_reads_as_it_did_whatever_became_of_its_picklists_extensions_and_packages(operator):
    def base(version, *values):
        return an_artifact(P, version, picklists=[{"name": "sizes", "label": "Sizes", "options": options(*values)}])

    def app(version, needs):
        return an_artifact(
            Q, version, needs, objects=[an_object("shirt", size={"type": "select", "picklist": "sizes"})]
        )

    more = {
        "picklistExtensions": [{"extend": "sizes", "options": options("huge")}],
        "objectExtensions": [{"extend": "shirt", "fields": {"fit": {"type": "select", "picklist": "sizes"}}}],
    }
    install(operator, base("1.0.0", "small"))
    steps = [
        lambda: install(operator, app("1.0.0", [P])),
        lambda: install(operator, an_artifact(R, "1.0.0", [Q], **more)),
        lambda: install(operator, base("2.0.0", "small", "large")),
        lambda: install(operator, base("1.0.0", "own") | app("2.0.0", [])),
        lambda: ok(operator.delete(f"/marketplace/install-local/{R}")),
    ]
    served = {}
    for step in steps:
        step()
        served[revision(operator)] = item(operator, "object", "shirt"), item(operator, "field", "shirt.size")
    sizes = [[option["value"] for option in field["options"]] for _, field in served.values()]
    assert sizes == [["small"], ["small", "huge"], ["small", "large", "huge"], ["own", "huge"], ["own"]]

    ok(operator.delete(f"/marketplace/install-local/{Q}"))
    for then, (whole, field) in served.items():
        assert item(operator, "object", "shirt", revision=then) == whole
        assert item(operator, "field", "shirt.size", revision=then) == field


def test_reading_the_past_looks_at_nothing_that_does_not_shape_the_item(operator, monkeypatch):
    install(operator, an_artifact(P, objects=[an_object("gadget")], viewItems=[a_view("gadget.all", label="Then")]))
    then = revision(operator)
    save(operator, "view", a_view("gadget.all", label="Now"))
    picklist = {"name": "sizes", "label": "Sizes", "options": options("small")}
    install(operator, an_artifact(Q, objects=[an_object("other")], picklists=[picklist]))

    looked_at, at_revision = [], History.at_revision
    monkeypatch.setattr(
        History, "at_revision", lambda self, key, then: looked_at.append(key.name) or at_revision(self, key, then)
    )
    assert item(operator, "view", "gadget.all", revision=then)["label"] == "Then"
    assert looked_at == ["gadget.all", P]
