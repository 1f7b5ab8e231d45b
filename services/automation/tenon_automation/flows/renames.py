"""Lets a run go on after fields that its version of the flow names were renamed."""

import re

from tenon_automation.definitions import Definitions
from tenon_automation.flows.graph import flows_of
from tenon_automation.flows.steps import Step
from tenon_model.items.rewrites import rewrite_references
from tenon_model.jsontext import Document


def present_config(step: Step) -> Document:
    """Of a record node, with today's names in its `fields` and `filter`."""
    name = step.required("objectName")
    if not (renamed := _renamed(step, name)):
        return step.config
    fields = {(name, former): present for former, present in renamed.items()}
    config: Document = rewrite_references("flow", {"nodes": [step.node.document]}, fields=fields)["nodes"][0]["config"]
    return config


def with_former_names(step: Step, object_name: str, record: Document) -> Document:
    """Its values also under the names by which the flow's templates and conditions know them."""
    renamed = _renamed(step, object_name)
    return record | {former: record[present] for former, present in renamed.items() if present in record}


def note_read(step: Step, object_name: str, records: list[Document], *, repeatable: bool = False) -> None:
    """As `Step.note_read`, and adds the former names to the records. A purge finds the values under those too."""
    step.note_read(object_name, records, repeatable=repeatable)
    if (renamed := _renamed(step, object_name)) and (layout := step.progress.definitions.layout(object_name)):
        known = step.run.state.readings[layout.table_id].fields
        for former, present in renamed.items():
            for record in (each for each in records if present in each):
                record[former], known[former] = record[present], known[present]


def _renamed(step: Step, object_name: str) -> dict[str, str]:
    """Those that the flow names, if it has been replaced."""
    definitions = step.progress.definitions
    if step.flow.digest in definitions.derived(_live_digests):
        return {}
    renamed = definitions.renamed_fields(object_name)
    words = set(re.findall(r"\w+", step.flow.text)) if renamed else set()
    return {former: present for former, present in renamed.items() if former in words}


def _live_digests(definitions: Definitions) -> frozenset[str]:
    return frozenset(flow.digest for holders in definitions.derived(flows_of).values() for flow in holders)
