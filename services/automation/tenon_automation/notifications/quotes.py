"""Works out which records and fields a `notify` node's text quotes, by following its templates' paths."""

import re
from collections.abc import Iterator
from typing import Any

from tenon_automation.flows import templates
from tenon_automation.flows.failures import NodeError
from tenon_automation.flows.rows import table_mention
from tenon_automation.flows.steps import Step
from tenon_automation.flows.values import UNBOUND
from tenon_automation.notifications.subjects import Subject
from tenon_automation.record_reads import outlines
from tenon_model import limits
from tenon_model.errors import quoted
from tenon_model.items.flows import assignments
from tenon_model.jsontext import Document

_PATH = re.compile(r"(?<![\w$.])[A-Za-z_$][\w$]*(?:\.[\w$]+)*")


def field_mention(table_id: int, field_id: int | str) -> str:
    """How a notification lists a field whose values it holds. `*` stands for any of the table's."""
    return f"({table_id}.{field_id})"


class Quotes:
    """The subjects of one step's notification."""

    def __init__(self, step: Step) -> None:
        self._step, self._definitions, self._own = step, step.progress.definitions, step.activation
        self._subjects: dict[tuple[int, str], Subject] = {}
        self._followed: set[str] = set()
        self._is_opaque = False
        """It quotes a value of unknown origin, such as a script's result."""

    @property
    def subjects(self) -> list[Subject]:
        return list(self._subjects.values())

    @property
    def mentions(self) -> str:
        """The tables and fields whose purge must reach the notification."""
        state, found = self._step.run.state, list[str]()
        for each in self._subjects.values():
            found += (table_mention(each.table_id), *(field_mention(each.table_id, one) for one in each.field_ids))
        tables = {each.table_id for each in self._subjects.values() if each.computed}
        if tables or self._is_opaque:
            tables |= state.readings.keys()
        found += (table_mention(table_id) + field_mention(table_id, "*") for table_id in tables)
        return "".join(dict.fromkeys(found)) + (table_mention("*") if self._is_opaque and state.read_more else "")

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
        for token in _tokens(template):
            self._add_expression(token)

    def _add_expression(self, source: str) -> None:
        for path in _PATH.findall(source):
            head, *steps = path.removeprefix("vars.").split(".")
            if (value := self._step.variables.lookup(head)) is UNBOUND or head.startswith(("$User", "$run", "$flow")):
                continue
            if (record := self._own.record) and head in record and record[head] == value:
                value, steps = record, [head, *steps]
            if not (self._add_path(value, steps, None) | self._follow_assignments(head)):
                self._is_opaque = True
                if self._own.trigger.object and self._own.trigger.record_id:
                    self.add_record(self._own.trigger.object, self._own.trigger.record_id)

    def _follow_assignments(self, name: str) -> bool:
        """A variable quotes whatever any node assigns to it."""
        nodes = (node for region in self._step.flow.regions.values() for node in region.nodes.values())
        found = [
            (template, source)
            for node in nodes
            if node.type == "assignment"
            for assigned, template, source in assignments(node.config)
            if assigned == name
        ]
        if found and name not in self._followed:
            self._followed.add(name)
            self._is_opaque = True  # the records may have been others when it was assigned
            for template, source in found:
                self._add_expression(source) if source else self.add_template(template)
        return bool(found)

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
        for field in fields:
            if (column := layout.columns.get(field)) and not (subject.is_deleted and record[field] is None):
                subject.field_ids.add(column.field_id)
            elif field != "id" and record[field] is not None:
                subject.computed.add(field)

    def _object_of(self, value: Document, expected: str | None) -> str | None:
        """None if it is no record, or one of an object without a table."""
        if not isinstance(record_id := value.get("id"), str):
            return None
        if expected:
            return expected if self._definitions.layout(expected) else None
        if value is self._own.record and self._definitions.layout(self._own.trigger.object or "-"):
            return self._own.trigger.object
        fitting = [each for each in self._step.run.state.readings.values() if value.keys() <= each.fields.keys()]
        listed = [each for each in fitting if record_id in each.ids]
        unlisted = [each for each in fitting if len(each.ids) >= limits.LISTED_READS]
        return next((each.object for each in listed + unlisted), None)


def _has_records(value: Document, keys: list[str]) -> bool:
    return any(isinstance(value[key], dict | list) for key in keys)


def _tokens(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from templates.TOKEN.findall(template)
    elif isinstance(template, dict | list):
        for each in template.values() if isinstance(template, dict) else template:
            yield from _tokens(each)
