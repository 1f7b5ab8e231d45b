"""Takes purged values out of runs."""

import re
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.metadata.v1.ledger_pb2 import PurgedValues
from tenon_automation.flows.engine import Engine
from tenon_automation.flows.state import Failure, Reading, Run, State
from tenon_automation.purge_tags import ANY, table_tag
from tenon_automation.tables import runs
from tenon_model.errors import Reason

_AT_ONCE = 100
_DESTROYED = "Its cause is not kept, since values that the run had read were purged."


def scrub_runs(engine: Engine, purge: PurgedValues) -> None:
    holds = runs.c.table_ids.contains(table_tag(purge.table_id)) | runs.c.table_ids.contains(table_tag(ANY))
    holders, last = sa.select(runs.c.organization_id, runs.c.id).where(holds).order_by(runs.c.id).limit(_AT_ONCE), ""
    while True:
        with engine.store.read(None) as tx:
            found = tx.execute(holders.where(runs.c.id > last)).all()
        if not found:
            return
        with engine.store.write(None) as tx:
            for organization_id, run_id in found:
                if run := engine.rows.get(tx, organization_id, run_id, locked=True):
                    _scrub(engine, tx, run, purge)
        last = found[-1].id


def _scrub(engine: Engine, tx: Connection, run: Run, purge: PurgedValues) -> None:
    """A flow that never names a field can hold its values only inside whole records, so its run can go on."""
    state, purged = run.state, set(purge.fields.values())
    reading = state.readings.get(purge.table_id) or Reading("")
    names = {name for name, field_id in reading.fields.items() if field_id in purged}
    names |= set(purge.fields) if state.read_more else set()
    if purged and not names:
        return
    _forget_causes(state)
    words = {word for each in state.stack for word in re.findall(r"\w+", engine.versions.get(each.version, tx).text)}
    if run.status.is_finished:
        state.output = None
        del state.stack[1:]
        state.stack[0].forget_values()
    elif not names.isdisjoint(words) or (not purged and reading.object):
        message = "Values that the run had read were purged or made secret, so it cannot go on. Start the flow anew."
        engine.end(tx, run, Failure(Reason.DESTRUCTIVE_CHANGE.name, message))
        return
    else:
        # A formula may have been worked out from them.
        names |= {name for name, field_id in reading.fields.items() if not field_id} - words - {"id"}
        _drop(state, names, lambda record: state.read_more or str(record.get("id")) in reading.ids)
        reading.fields = {name: field_id for name, field_id in reading.fields.items() if name not in names}
    held, run.lease = run.lease, ""
    engine.rows.update(tx, run, held)


def _forget_causes(state: State) -> None:
    for failure in state.failure, *(step.failure for each in state.stack for step in each.log.steps):
        if failure and failure.may_quote_values:
            failure.message, failure.may_quote_values = _DESTROYED, False


def _drop(state: State, names: set[str], is_affected: Callable[[dict[str, Any]], bool]) -> None:
    parts: list[Any] = [state.waiting and state.waiting.screen]
    for each in state.stack:
        parts += (each.variables, each.outputs, each.record, each.previous)
        parts += ([frame.visit.memo, frame.visit.returned] for frame in each.frames if frame.visit)
    while parts:
        if isinstance(part := parts.pop(), dict):
            for name in names if is_affected(part) else ():
                part.pop(name, None)
            parts += part.values()
        elif isinstance(part, list):
            parts += part
