"""The chain: the steps of an app's logic that led to a write, oldest first. It is empty for a caller's own request."""

from typing import Final, NamedTuple, TypeAlias

from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError

MAX_DEPTH: Final = 16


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


def dump(chain: Chain) -> str:
    return jsontext.dump([list(step) for step in chain])


def load(text: str | None) -> Chain:
    return tuple(LogicStep(*step) for step in jsontext.load(text)) if text else ()
