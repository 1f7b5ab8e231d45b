"""No link that a screen would follow, in an item or a profile, can be a script."""

import pytest

from tests.support.items import P, an_artifact, install, problems, put, save
from tests.support.people import ORGANIZATION
from tests.support.released import earlier_rules
from tests.support.stack import ok, refused

SCRIPT = " java\tscript:alert(1)"
SVG = "data:image/svg+xml;base64,AA"


def an_app(url, logo=SVG):
    entry = {"id": "help", "type": "url", "label": "Help", "url": url}
    return {"name": "desk", "label": "Desk", "navigation": [entry], "branding": {"logo": logo}}


def test_an_item_holds_no_script_link_and_a_stored_one_is_listed(stack, operator):
    for type_name, body, path in [
        ("app", an_app(SCRIPT), "navigation[0].url"),
        ("app", an_app(SVG), "navigation[0].url"),
        ("app", an_app("/help", SCRIPT), "branding.logo"),
        ("action", {"name": "go", "label": "Go", "type": "url", "target": SCRIPT}, "target"),
    ]:
        issues = refused(put(operator, type_name, body), 422, "INVALID_METADATA")["issues"]
        assert [issue["path"] for issue in issues] == [path]
    with earlier_rules(stack):
        save(operator, "app", an_app(SCRIPT))
    assert "navigation[0].url" in " ".join(problems(stack))
    save(operator, "app", an_app("https://example.com"))
    assert problems(stack) == []


def test_a_manifest_holds_no_script_link_and_a_stored_one_is_listed(stack, operator):
    artifact = an_artifact(P, "1.0.0")
    artifact["manifest"]["homepage"] = SCRIPT
    refused(operator.post("/marketplace/install-local", {"manifest": artifact}), 422, "INVALID_METADATA")
    with earlier_rules(stack):
        install(operator, artifact)
    ok(operator.patch(f"/packages/{P}/disable", {}))
    assert "homepage" in " ".join(problems(stack))


@pytest.mark.parametrize("script", [SCRIPT, "data:text/html,<script>"])
def test_a_logo_or_a_portrait_is_an_image_and_never_a_script(operator, script):
    def change(link):
        logo = operator.post(f"{ORGANIZATION}/update", {"organizationId": "org_default", "data": {"logo": link}})
        return logo, operator.post("/auth/update-user", {"image": link})

    for answer in change(script):
        refused(answer, 400, "VALIDATION_ERROR")
    for answer in change(SVG):
        ok(answer)
