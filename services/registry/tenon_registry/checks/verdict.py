"""Runs the rules, gravest first. A stage runs only if those before it found nothing."""

from collections.abc import Iterable
from itertools import chain, islice

from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1.writes_pb2 import Advisory
from tenon.registry.v1 import registry_pb2
from tenon.registry.v1.registry_pb2 import CheckResponse, ObjectChange
from tenon_model import limits
from tenon_model.keys import layout_key
from tenon_registry.checks.documents import check_going_live, check_objects, check_schemas
from tenon_registry.checks.exposures import exposures
from tenon_registry.checks.hooks import check_hooks
from tenon_registry.checks.names import check_names
from tenon_registry.checks.packages import check_packages
from tenon_registry.checks.policies import check_policies
from tenon_registry.checks.proposal import Proposal, Violation
from tenon_registry.checks.references import check_references, check_removals, check_switches
from tenon_registry.index import Changes, Index
from tenon_rpc.messages import json_text, to_json

_STAGES = (
    (check_packages,),
    (check_removals, check_switches),
    (check_going_live, check_objects, check_references),
    (check_hooks, check_policies),
)


def judge(index: Index, live: Changes, drafts: Changes, from_artifact: bool) -> CheckResponse:
    if violations := _first(check_names(index, live, drafts, from_artifact)):
        return _refused(violations)
    if violations := _first(chain(check_schemas(live), check_schemas(drafts))):
        return _refused(violations)

    after = index.fork()
    proposal = Proposal(index, after, live, after.apply(live))
    for stage in _STAGES:
        if violations := _first(violation for rule in stage for violation in rule(proposal)):
            return _refused(violations)

    written = (*proposal.arriving, *filter(None, drafts.values()))
    advisories = list(exposures(proposal))  # first, so that no limit cuts them all off
    advisories += [(entry.key, issue) for entry in written for issue in entry.findings.advisories] + proposal.advisories
    return CheckResponse(
        advisories=[
            Advisory(type=key.type, name=key.name, path=issue.path, message=issue.message, code=issue.code)
            for key, issue in advisories[: limits.LISTED_ISSUES]
        ],
        objects=filter(None, (_object_change(proposal, name) for name in proposal.touched_objects)),
    )


def _first(violations: Iterable[Violation]) -> list[Violation]:
    return list(islice(violations, limits.DESCRIBED_ISSUES))


def _object_change(proposal: Proposal, name: str) -> ObjectChange | None:
    before, after = (
        effective.text if (effective := index.effective(name)) else None for index in (proposal.before, proposal.after)
    )
    layout = proposal.before.entry(layout_key(name))
    if before == after and (after is not None or layout is None):
        return None
    return ObjectChange(
        name=name, before=json_text(before), after=json_text(after), layout=Json(text=layout.text) if layout else None
    )


def _refused(violations: list[Violation]) -> CheckResponse:
    return CheckResponse(
        violations=[
            registry_pb2.Violation(
                **key._asdict(), reason=error.reason.name, message=error.message, details=to_json(error.details)
            )
            for key, error in violations
        ]
    )
