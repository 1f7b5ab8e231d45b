"""After any sequence of table changes, rolling back to any revision restores every value."""

import random

import pytest

from tenon_model.errors import Reason, TenonError
from tests.support.tables import define

VALUES = {
    "text": ["007", "", "abc", "1.50", "true", "2020-04-08", "a@b.co", '{"k": 1}', None],
    "number": [0, 1, -2.5, 363228830310334464, None],
    "boolean": [True, False, None],
    "date": ["2020-04-08", None],
    "datetime": ["2020-04-08T00:00:00.000Z", "2020-04-08T10:30:00.123Z", None],
    "email": ["a@b.co", None],
    "tags": [["1"], ["a", "b"], [], None],
    "json": [{"k": [1]}, "7", 7, None],
    "secret": ["hush", None],
    "password": ["hush", None],
}


def changed(rng, fields):
    fields = {name: {"type": field["type"]} for name, field in fields.items()}
    for _ in range(rng.randint(1, 2)):
        name, kind = rng.choice("abcde"), rng.choice(list(VALUES))
        free = sorted(set("abcde") - set(fields))
        move = rng.choice(["retype", "retype", "rename", "remove"]) if name in fields else "retype"
        if move == "retype":
            fields[name] = {"type": kind}
        elif move == "rename" and free:
            fields[rng.choice(free)] = fields.pop(name) | {"renamedFrom": name}
        else:
            del fields[name]
    return fields


def fields_of(tables):
    return {name: field.body for name, field in tables.live["thing"].definition.fields.items() if not field.system}


def held(tables):
    """Secrets read alike, so they are compared as they are stored."""
    layout = tables.live["thing"].layout
    return tables.records("thing"), [
        {name: row[column.physical] for name, column in layout.columns.items()} for row in tables.raw("thing")
    ]


@pytest.mark.parametrize("seed", range(8))
def test_rolling_back_restores_every_value(tables, seed):
    rng = random.Random(seed)
    kinds = {"a": "text", "b": rng.choice(list(VALUES)), "c": rng.choice(list(VALUES))}
    tables.save(define("thing", kinds))
    for place, text in enumerate(VALUES["text"]):
        tables.add(
            "thing", {name: rng.choice(VALUES[kind]) for name, kind in kinds.items()} | {"a": text}, f"t{place % 2}"
        )
    seen = {tables.revision: held(tables)}
    for _ in range(14):
        if "thing" not in tables.live or rng.random() < 0.25:
            revision = rng.choice(list(seen))
            tables.roll_back(revision)
            assert held(tables) == seen[revision]
        elif rng.random() < 0.1:
            tables.delete("thing")
        else:
            force = rng.random() < 0.7
            try:
                tables.save(define("thing", changed(rng, fields_of(tables))), force=force)
            except TenonError as error:
                if force or error.reason is not Reason.DESTRUCTIVE_CHANGE:
                    raise
            seen[tables.revision] = held(tables)
    for revision in [*rng.sample(list(seen), min(3, len(seen))), 1]:
        tables.roll_back(revision)
        assert held(tables) == seen[revision]
