"""Email addresses, phone numbers and web addresses, read as people type and paste them.

Each reader gives None for what is no such thing. What is plainly written needs no library, and stays as it is.
"""

import re
import unicodedata
from typing import Any, Final
from urllib.parse import quote, unquote

from tenon_model import links
from tenon_model.objects.field_types import Kind

LOOSE_EMAIL: Final = re.compile(r"[^\s@]++@[^\s@.]++(?:\.[^\s@.]++)++")

_LOOSE = {
    Kind.EMAIL: LOOSE_EMAIL,
    Kind.URL: re.compile(r"(?ai:[a-z][a-z0-9+.-]*+://|data:|blob:|(?=/))\S++"),
    Kind.PHONE: re.compile(r"[0-9 +().-]{5,}"),
}
_LONGEST = 500
"""Of an email address or a phone number, with what is pasted around it."""
_UNSEEN = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_HOST = r"(?:[a-z0-9]++(?:[-_]++[a-z0-9]++)*+\.)++[a-z0-9]++(?:-++[a-z0-9]++)*+"
_PLAIN_EMAIL = re.compile(rf"(?ai)[\w!#$%&'*+/=?^`{{|}}~-]++(?:\.[\w!#$%&'*+/=?^`{{|}}~-]++)*+@{_HOST}")
_NAMED_EMAIL = re.compile(r'(?:"[^"]*+"|[^<>@]*+|[^<>\s]++)\s*+<([^<>]++)>|"([^"]++)"')
_PLAIN_URL = re.compile(rf"(?ai)https?://{_HOST}(?:[/?#][!-~]*+)?")
_WEB_SCHEME = re.compile(r"(?i)(?:https?|ftp)://")
_DOMAIN = re.compile(r"(?:[^\W_][\w-]*+\.)++(?:[^\W\d_]{2,}+|xn--[a-z0-9-]++)\.?|(?:[0-9]{1,3}\.){3}[0-9]{1,3}")
_DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
_PLAIN_PHONE = re.compile(r"(?=(?:\D*+\d){3})[0-9 +().-]++")
_WRITTEN_PHONE = re.compile(r"[+(0-9][^\r\n@:<>]*+")


def was_accepted(kind: Kind, value: Any) -> bool:
    """Whether 0.1.0 took it. Such a value may stay where it is stored, unless it is a script."""
    if kind not in _LOOSE or not isinstance(value, str) or not _LOOSE[kind].fullmatch(value):
        return False
    return kind is not Kind.URL or not links.runs_script(value)


def email_address(text: str) -> str | None:
    """The address alone, also from `Ann Lee <ann@example.com>` and `mailto:ann@example.com`."""
    if len(text) > _LONGEST:
        return None
    text = _visible(text).rstrip(",;. ")
    if named := _NAMED_EMAIL.fullmatch(text):
        text = (named[1] or named[2]).strip()
    if text[:7].lower() == "mailto:":
        text = unquote(text[7:].partition("?")[0]).strip()
    if _PLAIN_EMAIL.fullmatch(text):  # also at `.local` or `.test`, which the library refuses
        return text
    from email_validator import EmailNotValidError, validate_email

    try:
        validate_email(text, check_deliverability=False, test_environment=True, allow_domain_literal=True)
    except EmailNotValidError:
        return None
    return text if "." in text.rpartition("@")[2] else None


def phone_number(text: str) -> str | None:
    """As it is written, in plain digits, spaces and hyphens. Without a country, nothing tells which numbers exist."""
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _visible(text)).translate(_DASHES)
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    text = re.sub(r"(?i)\Atel(?:://|[.:]*)", "", text.strip()).strip()
    if _PLAIN_PHONE.fullmatch(text):
        return text
    if not _WRITTEN_PHONE.fullmatch(text):
        return None
    import phonenumbers

    try:
        number = phonenumbers.parse(text, "US")  # for its grammar: separators, extensions and letters for digits
    except phonenumbers.NumberParseException:
        return None
    if number.extension or not any(map(str.isalpha, text)):
        return text if len(str(number.national_number)) > 2 else None
    return text if text.isupper() and phonenumbers.is_valid_number(number) else None


def web_address(text: str) -> str | None:
    """`example.com/a b` is `https://example.com/a%20b`. The caller refuses one that runs a script."""
    if _PLAIN_URL.fullmatch(text):
        return text
    text = _visible(text)
    if text[:1] + text[-1:] in ("<>", '""'):
        text = text[1:-1].strip()
    if _LOOSE[Kind.URL].fullmatch(text) and not _WEB_SCHEME.match(text):  # a path, data, or an app's own scheme
        return text
    if re.search(r"[\x00-\x1f]|\s(?i:https?://|www\.)", text):
        return None
    # Through the package: importing `urllib3.util` would not wait for another thread that has half loaded it.
    from urllib3 import exceptions, util

    has_scheme = _WEB_SCHEME.match(text)
    link = text if has_scheme else f"https://{text}"
    authority = re.split(r"[/?#]", link, maxsplit=3)[2]
    try:
        if (
            len(authority) > _LONGEST
            or re.search(r"[\s\\<>]", authority)
            or not util.parse_url(f"https://{authority}").host
        ):
            return None
    except exceptions.LocationParseError:
        return None
    if not has_scheme and not _DOMAIN.fullmatch(re.sub(r":[0-9]+\Z", "", authority)):
        return None
    return re.sub(r"\s", lambda space: quote(space[0]), link)


def _visible(text: str) -> str:
    """Address books and mail programs put marks of direction around what is copied."""
    return _UNSEEN.sub("", text).strip()
