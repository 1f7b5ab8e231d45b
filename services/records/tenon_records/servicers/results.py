"""Runs a script or an action once for its request id, and keeps its result for a repeat."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tenon_model import jsontext
from tenon_records.write.unit import UnitOfWork
from tenon_rpc.call import Call
from tenon_store.request_log import RequestLog, StoredAnswer


class Result(NamedTuple):
    """What a script or an action gave."""

    text: str | None
    """JSON, or empty for nothing. None in a repeat, if it is not kept or was made for other rights."""
    is_repeat: bool = False


def result_of(value: Any) -> Result:
    return Result("" if value is None else jsontext.dump(value))


def once(log: RequestLog, call: Call, unit: UnitOfWork, work: Callable[[UnitOfWork], Any], rights: str = "") -> Result:
    """`rights` stands for what the caller may read. A result may hold any value, so it is shown whole or not at all."""
    if (request := call.request_id) is None:
        return result_of(work(unit))
    if first := log.find(unit.tx, request):
        return Result(first.contents if first.outline == rights else None, is_repeat=True)
    result, quotas = result_of(work(unit)), unit.scope.principal.quotas
    tables = (accessor.object.rows.layout.table_id for accessor in unit.scope.opened.values() if accessor)
    log.keep(unit.tx, request, StoredAnswer(rights, result.text or "null"), tables, quotas.payer)
    quotas.require_room(unit.tx, quotas.payer, grew=False)
    return result
