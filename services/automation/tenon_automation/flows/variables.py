"""The names that a flow's templates and conditions read."""

from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from typing import Any

from tenon_automation.flows import templates
from tenon_automation.flows.failures import FlowError
from tenon_automation.flows.graph import Flow
from tenon_automation.flows.state import Activation
from tenon_automation.flows.values import UNBOUND, as_json, size_of
from tenon_model import clock
from tenon_model.errors import quoted
from tenon_model.expressions import ExpressionError, compiled
from tenon_model.jsontext import Document


class Variables:
    """One activation's names: its variables, the built-in ones, its record's fields, and its nodes' outputs."""

    def __init__(self, flow: Flow, activation: Activation, user_id: str, read_clock: Callable[[], tzinfo]) -> None:
        """`read_clock` is called whenever a value may depend on the time. It gives the organization's zone."""
        self._activation, self._read_clock = activation, read_clock
        self._built_in: Document = {
            "previous": activation.previous,
            "$runId": activation.run_id,
            "$flowName": flow.name,
            "$flowLabel": flow.document["label"],
            "$User": {"Id": user_id} if user_id else {},
        }
        self._fields = activation.record or {}
        if activation.trigger.type == "api":  # a sender's keys must not pose as a node's outputs, or as a variable
            own = {node for region in flow.regions.values() for node in region.nodes}
            own |= {declared["name"] for declared in flow.variables}
            self._fields = {key: value for key, value in self._fields.items() if key not in own and key[:1] != "$"}
        if activation.record is not None:
            self._built_in |= {"record": activation.record, "$record": activation.record}

    def lookup(self, name: str) -> Any:
        own = self._activation
        for names in own.variables, self._built_in, self._fields, own.outputs:
            if name in names:
                return names[name]
        return UNBOUND

    def all(self) -> Document:
        own = self._activation
        return own.outputs | self._fields | self._built_in | own.variables

    def local_time(self) -> datetime:
        return clock.datetime_of(clock.now()).astimezone(self._read_clock())

    def render(self, template: Any) -> Any:
        value = templates.render(template, self)
        if isinstance(template, dict | list):
            size_of(value)
        return value

    def evaluate(self, source: str) -> Any:
        """The value of a CEL expression."""
        try:
            program = compiled(source)
            bound = {name: self.all() if name == "vars" else self.lookup(name) for name in program.variables}
            if unbound := sorted(name for name, value in bound.items() if value is UNBOUND):
                raise ExpressionError(f"{quoted(unbound[0])} has no value. Give the variable a defaultValue")
            zone = self._read_clock() if "(" in source else UTC  # only a function can read the clock
            return as_json(program.evaluate(bound, clock.now(), zone))
        except ExpressionError as error:
            raise FlowError(f"The expression {quoted(source)} cannot be evaluated: {error}.") from None

    def holds(self, condition: str) -> bool:
        if not isinstance(result := self.evaluate(condition), bool):
            raise FlowError(f"The condition {quoted(condition)} gives neither true nor false.")
        return result
