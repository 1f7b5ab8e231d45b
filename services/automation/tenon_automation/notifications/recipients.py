"""Whom a `notify` node's `recipients` name."""

from collections.abc import Iterator
from typing import NamedTuple

from tenon.identity.v1.tenants_pb2 import MemberSelector
from tenon_automation.flows.failures import NodeError
from tenon_automation.flows.steps import Step
from tenon_automation.flows.values import UNBOUND
from tenon_automation.members import Directory, names_in, one_user
from tenon_automation.record_reads import RecordReader
from tenon_model import limits


class Recipients(NamedTuple):
    """The members who were found."""

    user_ids: list[str]
    unknown: int
    """How many of the names found nobody."""


def find_recipients(step: Step, directory: Directory, reader: RecordReader) -> Recipients:
    """An empty field names nobody and fails nothing, or one record without an owner would stop a loop over many."""
    if (given := step.variables.render(step.required("recipients"))) is UNBOUND:
        raise NodeError("Its `recipients` have no value, so there is nobody to notify.")
    if not (names := list(dict.fromkeys(names_in(given)))):
        return Recipients([], 1)
    _check_count(len(names))
    wanted = [(name, selector) for name in names for selector in _selectors(name, step, reader)]
    found = directory.find(step.run.organization_id, [selector for _, selector in wanted])
    user_ids = list(dict.fromkeys(member.user_id for members in found for member in members))
    _check_count(len(user_ids))
    known = {name for (name, _), members in zip(wanted, found, strict=True) if members}
    return Recipients(user_ids, len(names) - len(known))


def _selectors(name: str, step: Step, reader: RecordReader) -> Iterator[MemberSelector]:
    match name.partition(":"):
        case "user", ":", user:
            yield one_user(user)
        case "role", ":", role:
            yield from (MemberSelector(role=role), MemberSelector(position=role))
        case "team", ":", team:
            yield MemberSelector(team=team)
        case "owner_of", ":", record:
            object_name, _, record_id = record.partition(":")
            for each in reader.read(step.credential(), object_name, [record_id]).values():
                yield from map(one_user, names_in(each.get("owner_id")))
        case _:
            yield one_user(name)


def _check_count(count: int) -> None:
    if count > limits.RECIPIENTS:
        raise NodeError(f"It has over {limits.RECIPIENTS:,} recipients, which is the limit.")
