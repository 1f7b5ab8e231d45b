from tests.support.approvals import furnish
from tests.support.stack import ok


def test_bundles_are_merged_by_locale_for_those_who_are_signed_in(start_stack):
    stack = start_stack()
    operator, anonymous = stack.operator, stack.client()
    assert ok(operator.get("/i18n/translations/de"))["translations"] == {}
    book = {"label": "Buch", "fields": {"title": {"label": "Titel"}}}
    bundles = {"de": {"objects": {"book": book}}, "zh-CN": {"messages": {"hi": "你好"}}}
    ok(operator.put("/meta/translation/one", {"name": "one", **bundles}))
    ok(
        operator.put(
            "/meta/translation/two", {"name": "two", "locale": "de-AT", "objects": {"book": {"label": "Büchl"}}}
        )
    )

    def texts(locale, client=operator):
        return ok(client.get(f"/i18n/translations/{locale}"))["translations"]

    assert texts("de") == texts("de-CH") == bundles["de"]
    assert texts("de-at") == {"objects": {"book": book | {"label": "Büchl"}}}
    assert texts("zh") == bundles["zh-CN"]
    assert texts("fr") == texts("de", anonymous) == {}
    assert [each["code"] for each in ok(anonymous.get("/i18n/locales"))["locales"]] == ["en", "de", "de-AT", "zh-CN"]
    assert ok(operator.get("/i18n/labels/book/de"))["labels"] == book["fields"]
    localizations = [ok(each.get("/auth/me/localization")) for each in (operator, anonymous)]
    assert [(each["authenticated"], each.get("timezone")) for each in localizations] == [(True, "UTC"), (False, None)]


def test_a_hidden_fields_texts_are_left_out_by_every_route(start_stack):
    world = furnish(start_stack(posture="isolated"))
    fields = {"name": {"label": "Titel"}, "salary": {"label": "Gehalt", "help": "Gehalt, geheim"}}
    texts = {"objects": {"claim": {"fields": fields}}}
    ok(world.operator.put("/meta/translation/mapped", {"name": "mapped", "de": texts}))
    ok(world.operator.put("/meta/translation/plain", {"name": "plain", "locale": "de", **texts}))
    items = [f"/meta/translation{rest}" for rest in ("", "/plain", "/mapped/layers", "/mapped/published")]
    for path in ("/i18n/translations/de", "/i18n/labels/claim/de", *items):
        seen = [str(ok(each.get(path))) for each in (world.admin, world.ann)]
        assert [("Titel" in each, "Gehalt" in each) for each in seen] == [(True, True), (True, False)], path
