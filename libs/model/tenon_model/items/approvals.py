"""The config of an `approval` node."""

from collections.abc import Iterator
from typing import Annotated, Any, Final, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tenon_model import limits
from tenon_model.errors import Issue, ToleratedIssue
from tenon_model.expressions import compiled, syntax_error
from tenon_model.jsontext import Document
from tenon_model.shapes import ClosedShape, read

OUTCOMES: Final = ("approve", "reject", "revise")
"""The labels of the edges that leave the node."""

_EXPRESSION_NAMES = {"current", "trigger", "vars"}


class Approver(ClosedShape):
    """One rule for finding approvers."""

    type: Literal[
        "user",
        "field",
        "manager",
        "position",
        "team",
        "department",
        "org_membership_level",
        "expression",
        "role",
        "queue",
    ]
    value: str = ""
    resolve_as: Literal["user", "department", "position", "team"] = "user"
    group: str = ""
    organization: None = None

    @field_validator("organization", mode="before")
    @classmethod
    def _stays_inside(cls, value: Any) -> None:
        if value is not None:
            raise ValueError("cannot be given, since approvers are members of the run's own organization")

    @model_validator(mode="after")
    def _parses(self) -> Self:
        if self.type == "expression":
            if error := syntax_error(self.value):
                raise ValueError(f"has a `value` that is not valid CEL: {error}")
            if not _EXPRESSION_NAMES.issuperset(compiled(self.value).variables):
                raise ValueError("has a `value` that reads another name than `current`, `trigger` and `vars`")
        return self


class DecisionOutput(ClosedShape):
    """A value that an approver gives the flow."""

    key: str = Field(min_length=1)
    label: str = ""
    type: Literal["text", "user", "department", "position", "team"] = "text"
    multiple: bool = False
    required: bool = False

    @field_validator("key")
    @classmethod
    def _is_free(cls, key: str) -> str:
        if key in ("decision", "requestId", "autoApproved", "autoRejected"):
            raise ValueError("is the name of one of the node's own outputs")
        return key


class Escalation(ClosedShape):
    """What happens to a request that has waited too long."""

    enabled: bool = True
    timeout_hours: float = Field(gt=0, le=876_000)
    action: Literal["notify", "reassign", "auto_approve", "auto_reject"] = "notify"
    escalate_to: str = ""
    notify_submitter: bool = True


class ApprovalConfig(ClosedShape):
    """Who must approve, and what becomes of the record meanwhile."""

    approvers: list[Approver] = Field(min_length=1, max_length=limits.APPROVERS)
    behavior: Literal["first_response", "unanimous", "quorum", "per_group"] = "first_response"
    min_approvals: int | None = Field(None, ge=1)
    lock_record: bool = True
    approval_status_field: str = ""
    on_empty_approvers: Literal["admin_rescue", "fail", "auto_approve"] = "admin_rescue"
    decision_outputs: list[
        Annotated[DecisionOutput, BeforeValidator(lambda each: {"key": each} if isinstance(each, str) else each)]
    ] = Field(default_factory=list)
    escalation: Escalation | None = None
    max_revisions: int = Field(3, ge=0)


def approval_issues(config: Document) -> Iterator[Issue]:
    for issue in read(ApprovalConfig, config)[1].errors:
        yield ToleratedIssue(f"config.{issue.path}".removesuffix("."), f"{issue.message}. Mend it.", issue.code)
