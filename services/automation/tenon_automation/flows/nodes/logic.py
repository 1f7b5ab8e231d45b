"""The nodes that only work on variables."""

from typing import Final

from tenon_automation.flows.failures import FlowError, NodeError
from tenon_automation.flows.steps import Done, NodeType, Step
from tenon_model.expressions import source_of
from tenon_model.items.flows import assignments


def _end(step: Step) -> Done:
    if step.config.get("outcome") == "refused":
        raise NodeError(step.text(step.config.get("message")) or "The flow refused to go on.", "REFUSED")
    return Done(ends_path=True)


def _assign(step: Step) -> Done:
    for name, value, source in assignments(step.config):
        step.assign(name, step.variables.render(value) if source is None else step.variables.evaluate(source))
    return Done()


def _decide(step: Step) -> Done:
    if not (branches := step.config.get("conditions")):
        return Done()
    for branch in branches:
        if not (source := source_of(branch.get("expression"))) or not isinstance(branch.get("label"), str):
            raise FlowError("Each of a decision's `conditions` needs a `label` and an `expression`.")
        if step.variables.holds(source):
            return Done(label=branch["label"])
    return Done(label="default")


def _connector(step: Step) -> Done:
    raise FlowError("Tenon runs no connectors. Call the other system with an `http` node.", "NO_EXECUTOR")


TYPES: Final = {
    "start": NodeType("Start", "control", lambda _: Done(), repeatable=True),
    "end": NodeType("End", "control", _end, repeatable=True),
    "assignment": NodeType("Assignment", "logic", _assign, repeatable=True),
    "decision": NodeType("Decision", "logic", _decide, repeatable=True),
    "connector_action": NodeType("Connector action", "io", _connector),
}
