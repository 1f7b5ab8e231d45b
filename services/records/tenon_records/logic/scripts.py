"""Runs the body of an action, a `script` node or a job in a unit of work."""

from typing import Any

from tenon_logic.errors import ScriptOwner
from tenon_logic.scripts import identity, run_body
from tenon_model import chains, limits
from tenon_model.chains import LogicStep
from tenon_model.items.bodies import PARAMETERS, has_capability
from tenon_model.jsontext import Document
from tenon_records.logic.api import UnitRecords
from tenon_records.write.unit import UnitOfWork


def run_script(
    unit: UnitOfWork,
    body: Document,
    step: LogicStep,
    values: Document,
    *,
    system: bool,
    cpu_ms: int,
    organization: str | None = None,
    extends_chain: bool = True,
) -> Any:
    """What `async (input, ctx)` returns. `values` go on `ctx`, over `user` and `session`, and hold its `input`.

    It runs in `organization`, or else in the active one. `step` names it in errors, and joins the unit's chain unless
    that ends with it already, which `extends_chain` says.
    """
    scope = unit.scope
    principal = scope.principal.confined(organization)
    principal = principal.as_system() if system else principal
    chain = chains.extended(scope.chain, step) if extends_chain else scope.chain
    writes = has_capability(body, "api.write")
    record = values.get("record")
    return run_body(
        body,
        ScriptOwner(step.kind, step.name, scope.is_author, {"object": step.object} if step.object else {}),
        {"input": {}} | identity(scope.actor) | values,
        UnitRecords(unit, lambda: principal, chain, guards=lambda _: writes),
        parameters=PARAMETERS,
        cpu_ms=cpu_ms,
        wall_ms=limits.SCRIPT_SECONDS * 1000,
        record=(step.object, record) if step.object and isinstance(record, dict) else None,
    )
