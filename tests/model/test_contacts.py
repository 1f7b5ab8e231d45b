"""Email addresses, phone numbers and web addresses as people type and paste them."""

import pytest

from tenon_model.objects.fields import Field
from tenon_model.objects.values import BadValueError, checked
from tests.support.records import define, patch
from tests.support.released import store_row
from tests.support.stack import ok
from tests.support.text_keys import checked as check

AS_TYPED = {
    "email": ["Ann.Lee+x@Example.com", "o'neil@corp.local", "zoë@bücher.de", "用户@例子.广告"],
    "phone": [
        *("112", "+1 (415) 555-0132", "030/1234567", "555-0132 x12", "+44 20 7946 0958 ext. 7", "1-800-FLOWERS"),
        "+49 (0)30 / 123 456-78",
    ],
    "url": [
        *("https://example.com/a?b=c#d", "HTTP://localhost:3000", "/files/1", "slack://open", "https://[::1]/"),
        *("https://bücher.de/ä", "https://ann:pw@example.com", "data:image/png;base64,AAAA"),
    ],
}
CLEANED = {
    "email": dict.fromkeys(
        (
            *("Ann Lee <ann@x.org>", '"Lee, Ann" <ann@x.org>;', "<ann@x.org>", "MAILTO:ann@x.org?subject=Hi"),
            *("\u202aann@x.org\u202c", " ann@x.org,\n", "ann@x.org <mailto:ann@x.org>"),
        ),
        "ann@x.org",
    ),
    "phone": dict.fromkeys(
        (
            "\u202d+1\u00a0555\u20110132\u202c",
            "tel:+1 555-0132",
            "\uff0b\uff11 555\u20130132",
            "+\u0661 555-\u0660\u0661\u0663\u0662",
        ),
        "+1 555-0132",
    ),
    "url": {
        "www.example.com": "https://www.example.com",
        "example.com:8080/a b?c": "https://example.com:8080/a%20b?c",
        "<https://example.com/x>": "https://example.com/x",
        "bücher.de": "https://bücher.de",
    },
}
REFUSED = {
    "email": ["ann", "ann@x", "a@x.org, b@x.org", "a@x.org, B <b@x.org>", "a..b@x.org", "a b@x.org", "a@x,org.de"],
    "phone": [".....", "call me", "12", "n/a", "555 0132 ask for Ann", "ann@x.org", "1" * 600],
    "url": [
        *("javascript:alert(1)", "JavaScript://example.com/%0Aalert(1)", "<javascript://x/%0Aalert(1)>", "n/a"),
        *("java\u200bscript://x/%0A1", "ann@example.com", "example", "3.14", "https://", "https:///x", "see x.org"),
        *("https://a b.com", "https://x.org https://y.org", "http://x.org:port"),
    ],
}


def read(kind, text):
    return checked(Field.of("value", {"type": kind}, "row"), text)


@pytest.mark.parametrize("kind", AS_TYPED)
def test_a_value_is_kept_as_typed_without_what_was_pasted_around_it(kind):
    expected = {text: text for text in [*AS_TYPED[kind], *CLEANED[kind].values()]} | CLEANED[kind]
    assert {text: read(kind, text) for text in expected} == expected


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind, texts in REFUSED.items() for text in texts])
def test_anything_else_is_refused(kind, text):
    with pytest.raises(BadValueError) as refusal:
        read(kind, text)
    assert refusal.value.code == f"invalid_{kind}"


def test_what_an_earlier_version_took_can_be_sent_back_and_is_listed(start_stack):
    stack, earlier = start_stack(), {"email": "a..b@x.org", "phone": ".....", "url": "https:///x"}
    define(stack, "row", {"name": "text"} | {kind: kind for kind in earlier})
    row = store_row(stack, "row", **earlier)
    assert ok(patch(stack.operator, "row", row, name="Ann", **earlier))["record"].items() >= earlier.items()
    assert patch(stack.operator, "row", row, phone="......").status_code == 400
    problems, warnings = check(stack)
    assert (problems, sorted(each.split("'")[1] for each in warnings)) == ([], [f"row.{kind}" for kind in earlier])
