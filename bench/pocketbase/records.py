"""The records that both servers hold."""

import random
from functools import cache

from bench import apps

ROWS, OTHERS_ROWS = 10_000, 100
"""Of the member's organization, and of another, whose rows the member must not see."""
MATCHES = 100
"""How many of the member's records are on each shelf, and how many have each keyword."""
FIELDS = {name: field["type"] for name, field in apps.an_object("any")["fields"].items()}
SEARCHED = [name for name, kind in FIELDS.items() if kind in ("text", "textarea", "email")]
HOOKED_FIELD, HOOKED_VALUE = "field_4", "Filled"

_PROSE = (
    "account annual balance budget client contract delivery draft estimate invoice meeting monthly north office order "
    "payment project quarter renewal report review service south supplier support urgent warehouse weekly"
)
_WORDS = _PROSE.split()


def keyword(number: int) -> str:
    return f"topic{number % (ROWS // MATCHES):02}x"


@cache
def a_record(number: int) -> apps.Document:
    """All 20 fields are filled. A shelf's records are neighbours, and a keyword's are spread over the table."""
    draw = random.Random(number)

    def value(kind: str) -> object:
        return {
            "text": " ".join(draw.choices(_WORDS, k=2)).capitalize(),
            "textarea": " ".join(draw.choices(_WORDS, k=6)).capitalize() + ".",
            "email": f"{draw.choice(_WORDS)}{number}@example.com",
            "number": draw.randrange(100_000),
            "boolean": draw.random() < 0.5,
            "date": f"2030-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
        }[kind]

    record = {name: value(kind) for name, kind in FIELDS.items()}
    noted = f"{record['field_10']} {keyword(number).capitalize()}"
    return record | {"name": f"Record {number}", "shelf": f"s{number // MATCHES}", "field_10": noted}
