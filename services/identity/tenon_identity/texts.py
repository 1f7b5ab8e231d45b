"""The rules for the short texts that callers give identity."""

import re

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted


def folded(address: str) -> str:
    """The form in which addresses are stored and compared."""
    return address.strip().lower()


def email(address: str) -> str:
    address = folded(address)
    if len(address) > limits.KEY_LENGTH or not address.isprintable() or not re.fullmatch(r"[^@\s]+@[^@\s]+", address):
        raise TenonError(Reason.VALIDATION_ERROR, f"{quoted(address)} is no email address.")
    return address


def name(text: str) -> str:
    text = text.strip()
    if not 0 < len(text) <= limits.KEY_LENGTH:
        raise TenonError(Reason.VALIDATION_ERROR, f"`name` must have 1 to {limits.KEY_LENGTH} characters.")
    return text
