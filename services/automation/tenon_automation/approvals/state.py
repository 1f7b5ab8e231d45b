"""An approval request, as data. It is stored as JSON, so a field may be added but never renamed."""

from collections import Counter
from enum import StrEnum, auto
from typing import Any, NamedTuple

import msgspec

from tenon_model.chains import Chain
from tenon_model.items.approvals import ApprovalConfig
from tenon_model.jsontext import Document


class Status(StrEnum):
    """Where a request is in its life. Callers see none that is opening or discarded."""

    OPENING = auto()
    """Its record may be locked already, and its run has not paused yet."""
    DISCARDED = auto()
    """Its run never paused for it."""
    PENDING = auto()
    APPROVED = auto()
    REJECTED = auto()
    RECALLED = auto()
    RETURNED = auto()
    CANCELLED = auto()

    @property
    def holds_record(self) -> bool:
        return self in (Status.OPENING, Status.PENDING)


class Action(msgspec.Struct, omit_defaults=True):
    """One line of a request's history."""

    type: str
    actor_id: str = ""
    comment: str = ""
    via_override: bool = False
    reassign_from: str = ""
    reassign_to: str = ""
    at: int = 0


class Tally(NamedTuple):
    """Approvals given, and approvals needed."""

    got: int
    need: int


class Request(msgspec.Struct, omit_defaults=True):
    """One round of one approval node, for one record."""

    id: str
    organization_id: str
    flow_name: str
    flow_label: str
    node_id: str
    step_label: str
    run_id: str
    visit: int
    """The number of the run's visit to the node."""
    chain: Chain
    object: str
    table_id: int
    record_id: str
    submitter_id: str
    node_config: Document
    may_be_returned: bool
    created_at: int
    status: Status
    round: int = 1
    slate: dict[str, list[str]] = {}
    """By approver, their groups. A rule that found nobody holds a place as `TYPE:VALUE`, which no one can approve."""
    approved: list[str] = []
    outputs: Document = {}
    snapshot: dict[int, Any] = {}
    """The record's stored values, by field id."""
    updated_at: int = 0
    completed_at: int | None = None
    ended_by: str = ""
    cancel_reason: str = ""
    awaits_resubmission: bool = False
    status_to_write: str = ""
    """What the record's status field gets when the request lets go of it."""
    is_released: bool = False
    """The record is unlocked, and its status field written."""
    release_warning: str = ""
    reminded_at: int | None = None
    actions: int = 0
    action_bytes: int = 0

    @property
    def config(self) -> ApprovalConfig:
        return ApprovalConfig.model_validate(self.node_config)

    @property
    def pending(self) -> list[str]:
        return [each for each in self.slate if each not in self.approved] if self.status is Status.PENDING else []

    @property
    def escalates_at(self) -> int | None:
        escalation = self.config.escalation
        return (
            self.created_at + round(escalation.timeout_hours * 3_600_000) if escalation and escalation.enabled else None
        )

    def group_tallies(self) -> dict[str, Tally]:
        sizes = Counter(group for groups in self.slate.values() for group in groups)
        given = Counter(group for each in self.approved for group in self.slate[each])
        least = self.config.min_approvals or 1
        return {group: Tally(given[group], min(least, size)) for group, size in sorted(sizes.items())}

    def tally(self) -> Tally:
        """Under `per_group` it counts groups."""
        config, size = self.config, len(self.slate)
        if config.behavior == "per_group":
            groups = self.group_tallies().values()
            return Tally(sum(each.got >= each.need for each in groups), len(groups))
        needs = {"first_response": 1, "unanimous": size, "quorum": min(config.min_approvals or size, size)}
        return Tally(len(self.approved), needs[config.behavior])

    def hand_over(self, replaced: list[str], successors: list[str]) -> None:
        """The successors stand in all the groups of those whom they replace."""
        groups = list(dict.fromkeys(group for each in replaced for group in self.slate.pop(each)))
        self.slate |= dict.fromkeys(successors, groups)


def people(approvers: list[str]) -> list[str]:
    return [each for each in approvers if ":" not in each]
