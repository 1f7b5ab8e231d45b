"""The chain: the steps of an app's logic that led to a write, oldest first. It is empty for a caller's own request."""

import threading
from typing import Final, NamedTuple, TypeAlias

from cachetools import LRUCache

from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError

MAX_DEPTH: Final = 16
MAX_RECURSIONS: Final = 1_000
"""The runs that one run of a flow or an `async` hook may lead to of itself, beyond those that it starts directly."""


class LogicStep(NamedTuple):
    """One hook, action, flow or job, with the record that it ran for, if any."""

    kind: str
    """`hook`, `action`, `flow` or `job`."""
    name: str
    object: str = ""
    record_id: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"


Chain: TypeAlias = tuple[LogicStep, ...]


def extended(chain: Chain, step: LogicStep) -> Chain:
    """Raises if `step` would run deeper than the limit."""
    if len(chain) >= MAX_DEPTH:
        shown = [str(each) for each in (*chain, step)]
        message = (
            f"Logic may start logic {MAX_DEPTH} deep, which is the limit: {' > '.join(shown)}. "
            "Give one of them a condition that ends the chain."
        )
        raise TenonError(Reason.VALIDATION_ERROR, message, chain=shown)
    return (*chain, step)


class Recursions:
    """Counts the queued runs that logic starts of itself. Depth alone lets ten from each grow to 10^16.

    Each process counts its own, which bounds the whole without a write for each run.
    """

    def __init__(self) -> None:
        self._counts: LRUCache[tuple[str, LogicStep], int] = LRUCache(10_000)
        self._lock = threading.Lock()

    def count(self, organization_id: str, chain: Chain, step: LogicStep) -> None:
        """Raises if `step` would be a run too many."""
        earlier = [each for each in chain if (each.kind, each.name) == (step.kind, step.name)]
        with self._lock:
            if not earlier:
                self._counts.pop((organization_id, step), None)
            if len(earlier) < 2:
                return
            key = organization_id, earlier[0]
            count = self._counts[key] = self._counts.get(key, 0) + 1
        if count > MAX_RECURSIONS:
            shown = [str(each) for each in (*chain, step)]
            message = (
                f"Logic may start itself {MAX_RECURSIONS:,} times for one change, which is the limit: "
                f"{' > '.join(shown)}. Give one of them a condition that ends the chain."
            )
            raise TenonError(Reason.VALIDATION_ERROR, message, chain=shown)


def dump(chain: Chain) -> str:
    return jsontext.dump([list(step) for step in chain])


def load(text: str | None) -> Chain:
    return tuple(LogicStep(*step) for step in jsontext.load(text)) if text else ()
