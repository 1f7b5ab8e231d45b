"""What a caller may resume a run with."""

from collections.abc import Iterator

from tenon_automation.flows.failures import FlowError
from tenon_automation.flows.graph import Flow
from tenon_automation.flows.nodes.pauses import missing_fields
from tenon_automation.flows.state import Activation, Signal, Waiting
from tenon_automation.flows.values import size_of
from tenon_automation.flows.variables import Variables
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted


def check_signal(
    signal: Signal, waiting: Waiting, flow: Flow, activation: Activation, variables: Variables, *, is_trusted: bool
) -> None:
    """One who is not trusted with the run's rights sets only what it asks for. `variables` must have the signal's."""
    try:
        size_of([signal.variables, signal.outputs])
    except FlowError as error:
        raise TenonError(Reason.PAYLOAD_TOO_LARGE, error.message) from None
    screen = waiting.screen or {}
    fields = screen.get("fields") or []
    asked = {field["name"] for field in fields}
    if not fields:
        inputs = (each["name"] for each in flow.variables if each.get("isInput"))
        asked = {screen.get("idVariable"), *(name for name in inputs if name not in activation.variables)}

    def is_visible(condition: str) -> bool:
        try:
            return variables.holds(condition)
        except FlowError:  # it reads a field that was left empty
            return False

    def problems() -> Iterator[tuple[str, str, str]]:
        for name in missing_fields(fields, signal.variables, is_visible):
            yield name, "required", "is required"
        for name in signal.variables:
            if name.startswith("$") or (name not in asked and (fields or not is_trusted)):
                yield name, "unknown_field", "is not among what the run asks for here"

    if found := list(problems())[: limits.LISTED_ISSUES]:
        listed = [{"field": name[:255], "code": code, "message": message} for name, code, message in found]
        message = f"The run stays paused: {quoted(found[0][0])} {found[0][2]}."
        raise TenonError(Reason.VALIDATION_ERROR, message, fields=listed)
