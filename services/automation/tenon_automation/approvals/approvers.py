"""Finds the members whom an approval node's `approvers` name."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tenon.identity.v1.tenants_pb2 import MemberSelector
from tenon_automation.flows.failures import FlowError, NodeError
from tenon_automation.flows.steps import Step
from tenon_automation.members import Directory, names_in, one_user
from tenon_model import clock, limits
from tenon_model.errors import quoted
from tenon_model.expressions import ExpressionError, compiled
from tenon_model.items.approvals import ApprovalConfig, Approver
from tenon_model.jsontext import Document

_SELECTORS = {
    "position": "position",
    "team": "team",
    "department": "department",
    "org_membership_level": "role",
    "role": "role",
}


class _Search(NamedTuple):
    selector: MemberSelector
    group: str
    vacancy: str
    """Holds the place if it finds nobody. It quotes no value of the record."""


def find_slate(step: Step, config: ApprovalConfig, record: Document, directory: Directory) -> dict[str, list[str]]:
    """By approver, their groups."""
    searches = [each for place, rule in enumerate(config.approvers) for each in _searches(step, rule, place, record)]
    _check_count(len(searches))
    slate: dict[str, list[str]] = {}
    found = directory.find(step.run.organization_id, [each.selector for each in searches])
    for search, members in zip(searches, found, strict=True):
        for approver in [member.user_id for member in members] or [search.vacancy]:
            if search.group not in slate.setdefault(approver, []):
                slate[approver].append(search.group)
    _check_count(len(slate))
    return slate


def _searches(step: Step, rule: Approver, place: int, record: Document) -> Iterator[_Search]:
    group, vacancy = rule.group or f"#{place}", f"{rule.type}:{rule.value}"
    if rule.type in ("field", "manager") and rule.value and rule.value not in record:
        raise FlowError(f"An approver names the field {quoted(rule.value)}, which the record does not have.")
    if rule.type == "field":
        yield from (_Search(one_user(each), group, vacancy) for each in names_in(record.get(rule.value)))
    elif rule.type == "manager":
        subjects = names_in(record.get(rule.value) or record.get("owner_id")) or [""]
        yield from (_Search(MemberSelector(manager_of=each), group, vacancy) for each in subjects)
    elif rule.type == "expression":
        for number, name in enumerate(dict.fromkeys(names_in(_evaluate(step, rule.value, record)))):
            own_group = group if rule.resolve_as == "user" else f"{group}:{number + 1}"
            yield _Search(_selector(rule.resolve_as, name), own_group, f"expression:{place + 1}.{number + 1}")
    else:
        yield _Search(_selector(rule.type, rule.value), group, vacancy)


def _selector(kind: str, value: str) -> MemberSelector:
    if kind in _SELECTORS:
        return MemberSelector(**{_SELECTORS[kind]: value})
    return one_user(value) if kind == "user" else MemberSelector()


def _evaluate(step: Step, source: str, record: Document) -> Any:
    names = {"current": record, "trigger": step.activation.record, "vars": step.variables.all()}
    try:
        program, zone = compiled(source), step.variables.local_time().tzinfo
        assert zone
        value = program.evaluate({name: names[name] for name in program.variables}, clock.now(), zone)
    except ExpressionError as error:
        cause = f": {error}" if step.activation.as_system else ""  # it could quote what the run's user may not read
        raise NodeError(f"The approver {quoted(source)} cannot be evaluated{cause}.") from None
    if not all(each is None or isinstance(each, str) for each in (value if isinstance(value, list) else [value])):
        raise FlowError(f"The approver {quoted(source)} must give text, or a list of texts.")
    return value


def _check_count(count: int) -> None:
    if count > limits.APPROVERS:
        raise NodeError(f"It has over {limits.APPROVERS} approvers, which is the limit.")
