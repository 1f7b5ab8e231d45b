"""The rules for the short texts that callers give identity."""

import re

from tenon_model import limits, links
from tenon_model.emails import normalize_email
from tenon_model.errors import Reason, TenonError, quoted


def spellings(address: str) -> list[str]:
    """The forms in which to look for an account. A duplicate that was stored unnormalized answers only to its own."""
    return list(dict.fromkeys([address.strip().lower(), normalize_email(address)]))


def email(address: str) -> str:
    address = normalize_email(address)
    if len(address) > limits.KEY_LENGTH or not address.isprintable() or not re.fullmatch(r"[^@\s]+@[^@\s]+", address):
        raise TenonError(Reason.VALIDATION_ERROR, f"{quoted(address)} is no email address.")
    return address


def image(key: str, link: str) -> str | None:
    if len(link.encode(errors="replace")) > limits.TEXT_LENGTH:
        raise TenonError(Reason.VALIDATION_ERROR, f"`{key}` is longer than {limits.TEXT_LENGTH} bytes, the limit.")
    if links.runs_script(link, as_image=True):
        raise TenonError(Reason.VALIDATION_ERROR, f"`{key}` {links.SCRIPT_REFUSAL}.")
    return link or None


def name(text: str) -> str:
    text = text.strip()
    if not 0 < len(text) <= limits.KEY_LENGTH:
        raise TenonError(Reason.VALIDATION_ERROR, f"`name` must have 1 to {limits.KEY_LENGTH} characters.")
    return text
