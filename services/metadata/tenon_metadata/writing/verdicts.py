"""Asks the registry whether an edit may go live."""

from tenon.registry.v1.registry_pb2 import CheckRequest, CheckResponse, Violation
from tenon_metadata.ledger.entries import Entry, to_message
from tenon_metadata.writing.edit import Edit, RefusedError
from tenon_metadata.writing.outcome import LoadMode, Outcome
from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError
from tenon_model.keys import Key


def get_verdict(edit: Edit, outcome: Outcome[object], *, on_empty: bool) -> CheckResponse:
    """`on_empty` is for a scratch ledger, which is not the one that the registry follows."""
    changes = [to_message(key, entry) for key, entry in edit.changes.items()]
    changes += (to_message(key, Entry(key, draft.content), draft=True) for key, draft in edit.drafts.items() if draft)
    request = CheckRequest(
        at=edit.position, changes=changes, installing=outcome.mode is LoadMode.INSTALL, on_empty=on_empty
    )
    verdict = edit.registry.Check(request) if changes else CheckResponse()
    if verdict.violations:
        culprits: dict[Key, TenonError] = {}
        for violation in verdict.violations:
            culprits.setdefault(Key(violation.type, violation.name, violation.package_id), _error(violation))
        raise RefusedError(_summary(culprits), culprits)
    if outcome.refusal:
        raise outcome.refusal
    return verdict


def _error(violation: Violation) -> TenonError:
    return TenonError(Reason[violation.reason], violation.message, **jsontext.load(violation.details.text))


def _summary(culprits: dict[Key, TenonError]) -> TenonError:
    """The first refusal, with every entry's problems under `issues`. If they are all one entry's, `item` names it."""
    first, *others = culprits.values()
    if not others:
        whose = {"item": next(iter(culprits)).as_json()} if "issues" in first.details else {}
        return TenonError(first.reason, first.message, **first.details | whose)
    issues = [
        issue | {"path": f"{key.type}/{key.name}/{issue['path']}".rstrip("/")}
        for key, error in culprits.items()
        for issue in error.details.get("issues") or [{"path": "", "message": error.message, "code": error.reason.name}]
    ]
    message = f"{first.message} ({len(others)} more refused: see `issues`)"
    return TenonError(first.reason, message, **first.details | {"issues": issues[: limits.LISTED_ISSUES]})
