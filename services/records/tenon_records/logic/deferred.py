"""An `async` hook's event, as it waits in the queue. Values go by field id, so that renames and purges reach them."""

from typing import Any

import msgspec

from tenon_logic.hooks import Dispatch, Firing
from tenon_model import clock, jsontext, limits
from tenon_model.chains import Chain
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.hooks import Hook
from tenon_model.jsontext import Document
from tenon_model.objects.record_ids import new_record_id
from tenon_model.structs import replace
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.write.unit import UnitOfWork
from tenon_store.jobs import hook_runs
from tenon_store.jobs.hook_runs import HookRun


class DeferredCall(msgspec.Struct):
    """What a waiting run keeps beside its records. It holds no value of theirs."""

    hook: str
    package_id: str
    event: str
    chain: Chain
    system: bool
    starts_automation: bool
    index: int
    is_one_of_many: bool
    option_columns: dict[int, int] = {}
    """For the id of each field with options, that of its column. A rename of an option gives it another."""


def add(unit: UnitOfWork, hook: Hook, name: str, firing: Firing) -> None:
    unit.require_writing()
    scope, accessor, dispatch = unit.scope, unit.object(name), firing.dispatch
    assert accessor
    if not (organization := firing.organization or scope.principal.organization_id):
        message = f"The hook {quoted(hook.name)} runs later, inside one organization. Make one active first."
        raise TenonError(Reason.PERMISSION_DENIED, message, hook=hook.name, object=name)
    call = DeferredCall(
        hook.name,
        hook.package_id,
        firing.event,
        scope.chain,
        scope.principal.system,
        scope.actor.revision is not None,
        dispatch.index,
        dispatch.is_one_of_many,
        _option_columns(accessor),
    )
    results = firing.result if isinstance(firing.result, list) else [firing.result]
    keys = _keys(accessor)
    text = jsontext.dump([_rekeyed(record, keys) for record in (firing.input, firing.previous, *results)])
    _take_room(unit, organization, len(text))
    table_id, user_id = accessor.object.rows.layout.table_id, scope.principal.user_id
    run = HookRun(
        new_record_id(), organization, user_id, table_id, clock.now(), 0, len(text), jsontext.dump(call), text
    )
    hook_runs.add(unit.tx, run)


def firing_of(call: DeferredCall, text: str, accessor: ObjectAccessor, organization: str) -> Firing:
    names = {key: name for name, key in _keys(accessor).items()}
    records = [_rekeyed(record, names) for record in jsontext.load(text)]
    for name, column in accessor.object.rows.layout.columns.items():
        for record in records if column.field_id in call.option_columns else ():
            if record and name in record:
                record[name] = column.present(call.option_columns[column.field_id], record[name])
    given, previous, *results = records
    firing = Firing(call.event, organization, given, previous, None, Dispatch(call.index, call.is_one_of_many))
    return replace(firing, result=results if call.event == "afterFind" else results[0])


def _keys(accessor: ObjectAccessor) -> dict[str, str]:
    columns = accessor.object.rows.layout.columns
    return {name: str(columns[name].field_id) if name in columns else name for name in accessor.object.fields}


def _option_columns(accessor: ObjectAccessor) -> dict[int, int]:
    fields, columns = accessor.object.fields, accessor.object.rows.layout.columns
    return {each.field_id: each.id for name, each in columns.items() if name in fields and fields[name].options}


def _rekeyed(record: Document | None, keys: dict[str, str]) -> Any:
    return record and {keys[key]: value for key, value in record.items() if key in keys}


def _take_room(unit: UnitOfWork, organization: str, size: int) -> None:
    count, total = unit.logic.backlogs.get(organization) or hook_runs.backlog(unit.tx, organization)
    if count >= limits.WAITING_HOOKS or total + size > limits.WAITING_HOOK_BYTES:
        message = (
            f"The organization's waiting `async` hooks would pass {limits.WAITING_HOOKS:,} runs or "
            f"{limits.WAITING_HOOK_BYTES // 2**20} MB, which is the limit. Try again once they have run."
        )
        raise TenonError(Reason.TOO_MANY_REQUESTS, message)
    unit.logic.backlogs[organization] = count + 1, total + size
