"""Turns `cases/logic.yaml` into requests: hooks, actions, flows, notifications and approvals."""

import json
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bench.apps import Document
from bench.differential.session import Session

_ABSENT = "absent"
_TRIES, _PAUSE_SECONDS = 50, 0.2


def cases(session: Session, data: Document) -> Iterator[tuple[str, Callable[[], Any]]]:
    kept: dict[str, str] = {}

    def take(step: Document) -> list[Any]:
        filled = json.loads(re.sub(r"<(\w+)>", lambda name: kept[name[1]], json.dumps(step["do"])))
        verb, path, body = filled[0], filled[1], filled[2] if filled[2:] else None
        for _ in range(_TRIES):
            status, answer = session.ask(verb, path, body, session.member if step.get("member") else "")
            if _at(answer, step.get("until", "")) != _ABSENT:
                break
            time.sleep(_PAUSE_SECONDS)
        kept.update({name: _at(answer, place) for name, place in step.get("keep", {}).items()})
        return [status, *(_at(answer, place) for place in step.get("shows", ()))]

    for request in data["setup"]:
        session.call(*request)
    for name, steps in data["cases"].items():
        yield name, partial(lambda steps: [take(step) for step in steps][-1], steps)


def _at(value: Any, path: str) -> Any:
    """`*` stands for each element of a list."""
    if not path:
        return value
    step, _, rest = path.partition(".")
    if isinstance(value, list):
        if step == "*":
            return [_at(each, rest) for each in value]
        value = {str(index): each for index, each in enumerate(value)}
    return _at(value[step], rest) if isinstance(value, dict) and step in value else _ABSENT
