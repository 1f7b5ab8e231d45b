"""Works out which records and fields a `notify` node's text quotes, by following its templates' paths."""

import re
from collections.abc import Iterator
from datetime import UTC
from typing import Any, NamedTuple

from tenon_automation.flows import templates
from tenon_automation.flows.failures import NodeError
from tenon_automation.flows.graph import Flow, Node, flows_of
from tenon_automation.flows.state import Activation
from tenon_automation.flows.steps import Step
from tenon_automation.flows.values import UNBOUND
from tenon_automation.flows.variables import Variables
from tenon_automation.notifications.subjects import Subject
from tenon_automation.purge_tags import ANY, field_tag, table_tag
from tenon_automation.record_reads import outlines
from tenon_model import jsontext, limits
from tenon_model.errors import quoted
from tenon_model.items.flows import assignments
from tenon_model.jsontext import Document

_PATH = re.compile(r"(?<![\w$.])[A-Za-z_$][\w$]*(?:\.[\w$]+)*")
_WORD = re.compile(r"[\w$]+")


class _Level(NamedTuple):
    """The flow of the `notify` node, or one that has called it."""

    depth: int
    flow: Flow
    activation: Activation
    variables: Variables


class Quotes:
    """The subjects of one step's notification."""

    def __init__(self, step: Step) -> None:
        self._step, self._definitions = step, step.progress.definitions
        self._levels = [
            _Level(depth, flow, each, Variables(flow, each, "", lambda: UTC))
            for depth, each in enumerate(step.run.state.stack)
            for flow in [step.progress.flow_at(each.version)]
        ]
        self._subjects: dict[tuple[int, str], Subject] = {}
        self._followed: set[tuple[int, str]] = set()
        self._is_opaque = False
        """It quotes a value of unknown origin, such as a script's result."""

    @property
    def subjects(self) -> list[Subject]:
        return list(self._subjects.values())

    @property
    def purge_tags(self) -> str:
        """The tables and fields whose purge must reach the notification."""
        state, found = self._step.run.state, list[str]()
        for each in self._subjects.values():
            found += (table_tag(each.table_id), *(field_tag(each.table_id, one) for one in each.field_ids))
        tables = {each.table_id for each in self._subjects.values() if each.computed}
        if tables or self._is_opaque:
            tables |= state.readings.keys()
        found += (table_tag(table_id) + field_tag(table_id, ANY) for table_id in tables)
        return "".join(dict.fromkeys(found)) + (table_tag(ANY) if self._is_opaque and state.read_more else "")

    def add_record(self, name: str, record_id: str) -> Subject:
        if (layout := self._definitions.layout(name)) is None:
            raise NodeError(f"The notification is about {quoted(name)}, which is no object with records.")
        trigger = self._step.run.state.stack[0].trigger
        is_deleted = trigger.type.endswith("-delete") and (trigger.object, trigger.record_id) == (name, record_id)
        new = Subject(name, layout.table_id, record_id, is_deleted=is_deleted)
        subject = self._subjects.setdefault((layout.table_id, record_id), new)
        if len(self._subjects) > limits.NOTIFICATION_RECORDS:
            raise NodeError(f"The notification quotes over {limits.NOTIFICATION_RECORDS} records, which is the limit.")
        return subject

    def add_template(self, template: Any) -> None:
        self._add_template(self._levels[-1], template)

    def _add_template(self, level: _Level, template: Any) -> None:
        for token in _tokens(template):
            self._add_expression(level, token)

    def _add_expression(self, level: _Level, source: str) -> None:
        own = level.activation
        for path in _PATH.findall(source):
            head, *steps = path.removeprefix("vars.").split(".")
            if (value := level.variables.lookup(head)) is UNBOUND or head.startswith(("$User", "$run", "$flow")):
                continue
            if (record := own.record) and head in record and record[head] == value:
                value, steps = record, [head, *steps]
            is_record = self._add_path(value, steps, None)
            if not (is_record or self._is_assigned(level, head)):
                self._is_opaque = True
                if own.trigger.object and own.trigger.record_id:
                    self.add_record(own.trigger.object, own.trigger.record_id)
            self._follow(level, head, results=not is_record)

    def _is_assigned(self, level: _Level, name: str) -> bool:
        return any(assigned == name for assigned, _, _ in _assignments(level.flow))

    def _follow(self, level: _Level, name: str, *, results: bool) -> None:
        """A variable quotes whatever any node assigns to it, and what went into a result or an input that it holds."""
        if (level.depth, name) not in self._followed:
            self._followed.add((level.depth, name))
            for assigned, template, source in _assignments(level.flow):
                if assigned == name:
                    self._is_opaque = True  # the records may have been others when it was assigned
                    self._add_expression(level, source) if source else self._add_template(level, template)
        if not results or (level.depth, f"={name}") in self._followed:
            return
        self._followed.add((level.depth, f"={name}"))
        for node in _nodes(level.flow):
            if node.type in ("loop", "map") and name == (node.config.get("iteratorVariable") or "item"):
                self._add_expression(level, jsontext.dump(node.config.get("collection")))
            if name in (node.id, node.config.get("outputVariable")):
                self._add_result(level, node)
        if level.depth:
            caller = self._levels[level.depth - 1]
            frame = caller.activation.frames[-1]
            assert frame.visit, "a caller is at its node"
            given = caller.flow.regions[frame.region].nodes[frame.visit.node_id].config.get("input")
            self._add_template(caller, given.get(name) if isinstance(given, dict) else given)

    def _add_result(self, level: _Level, node: Node) -> None:
        """It may hold all that the node was given, and each field that its script or its flows name."""
        if node.type == "script":
            self._add_template(level, node.config.get("inputs"))
            words = set(_WORD.findall(str((node.config.get("body") or {}).get("source"))))
            if "variables" in words:
                for name in sorted(words):
                    self._add_named(level, name, words)
        elif node.type in ("subflow", "map"):
            self._add_template(level, node.config.get("input"))
            words = self._words_of(node.config.get("flowName"))
            self._add_named(level, "record", words)
            for reading in self._step.run.state.readings.values():
                if reading.object in words and (layout := self._definitions.layout(reading.object)):
                    named = {
                        layout.columns[each].field_id for each in words & reading.fields.keys() & {*layout.columns}
                    }
                    for record_id in sorted(reading.ids) if named else ():
                        self.add_record(reading.object, record_id).field_ids.update(named)

    def _add_named(self, level: _Level, name: str, words: set[str]) -> None:
        """Of the records in a variable, the fields among `words`."""
        value = level.variables.lookup(name)
        records = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
        for record in records:
            for key in words & record.keys():
                self._add_path(record, [key], None)
        if not records:
            self._add_expression(level, name)
        self._follow(level, name, results=True)

    def _words_of(self, flow_name: Any) -> set[str]:
        """Of a flow's nodes, and of those of the flows that they name."""
        flows, waiting, words = self._definitions.derived(flows_of), {str(flow_name)}, set[str]()
        while waiting:
            for flow in flows.get(waiting.pop(), ()):
                configs = [] if flow.problem else [node.config for node in _nodes(flow)]
                found = {word for text in _texts(configs) for word in _WORD.findall(text)} - words
                words |= found
                waiting |= found & flows.keys()
        return words

    def _add_path(self, value: Any, steps: list[str], expected: str | None) -> bool:
        """Whether the path leads through a record. `expected` is the target of the lookup that holds `value`."""
        if isinstance(value, list):
            if steps and not steps[0].isdecimal():  # its length, or a macro of CEL
                return steps[0] != "length" and self._add_path(value, [], expected)
            place = int(steps[0][:9]) if steps else None
            chosen = value if place is None else value[place : place + 1]
            return sum(self._add_path(each, steps[1:], expected) for each in chosen) > 0
        if not isinstance(value, dict):
            return False
        keys, name = [key for key in steps[:1] or value if key in value], self._object_of(value, expected)
        outline = self._definitions.derived(outlines).get(name) if name and _has_records(value, keys) else None
        if name:
            self._add_fields(name, value, keys)
        below = [self._add_path(value[key], steps[1:], outline and outline.references.get(key)) for key in keys]
        return bool(name) or any(below)

    def _add_fields(self, name: str, record: Document, fields: list[str]) -> None:
        subject, layout = self.add_record(name, record["id"]), self._definitions.layout(name)
        assert layout
        for key in fields:
            field = key if key in layout.columns else self._definitions.renamed_fields(name).get(key, key)
            if (column := layout.columns.get(field)) and not (subject.is_deleted and record[key] is None):
                subject.field_ids.add(column.field_id)
            elif field != "id" and record[key] is not None:
                subject.computed.add(field)

    def _object_of(self, value: Document, expected: str | None) -> str | None:
        """None if it is no record, or one of an object without a table."""
        if not isinstance(record_id := value.get("id"), str):
            return None
        if expected:
            return expected if self._definitions.layout(expected) else None
        for own in (level.activation for level in self._levels):
            if value is own.record and self._definitions.layout(own.trigger.object or "-"):
                return own.trigger.object
        fitting = [each for each in self._step.run.state.readings.values() if value.keys() <= each.fields.keys()]
        listed = [each for each in fitting if record_id in each.ids]
        unlisted = [each for each in fitting if len(each.ids) >= limits.LISTED_READS]
        return next((each.object for each in listed + unlisted), None)


def _has_records(value: Document, keys: list[str]) -> bool:
    return any(isinstance(value[key], dict | list) for key in keys)


def _nodes(flow: Flow) -> Iterator[Node]:
    return (node for region in flow.regions.values() for node in region.nodes.values())


def _assignments(flow: Flow) -> list[tuple[str, Any, str | None]]:
    return [each for node in _nodes(flow) if node.type == "assignment" for each in assignments(node.config)]


def _tokens(template: Any) -> Iterator[str]:
    return (token for text in _texts(template) for token in templates.TOKEN.findall(text))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
