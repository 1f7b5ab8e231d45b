"""How accounts' email addresses compare."""

import unicodedata


def normalize_email(address: str) -> str:
    """The form in which an account's address is stored: lower case and NFKC. Each can undo the other, hence twice."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", address).lower()).strip()
