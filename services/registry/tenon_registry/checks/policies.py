"""Every row policy and sharing rule fits the objects that it binds, and goes on fitting them as they change."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from tenon_model import limits, policies
from tenon_model.errors import Findings, Issue, Reason, TenonError, ToleratedIssue, quoted
from tenon_model.items import sharing_rules
from tenon_model.items.permissions import ANY_OBJECT
from tenon_model.keys import OBJECT_PARTS, Key
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import SYSTEM_FIELDS
from tenon_model.policies import MissingFieldError, PolicyError, Predicate
from tenon_registry.checks.proposal import Proposal, Violation
from tenon_registry.entries import IndexedEntry
from tenon_registry.index import Index

WITH_POLICIES = ("permission", sharing_rules.TYPE)
_NAMED_OBJECTS = 5


class _Clause(NamedTuple):
    path: str
    object: str
    predicate: Predicate


def inspect_policies(index: Index, entry: IndexedEntry) -> Findings:
    """A field that a named object lacks is left to `inspect_references`."""
    findings = Findings()
    for clause in _clauses(entry):
        everywhere = clause.object == ANY_OBJECT
        misfits = {name: _misfit(index, name, clause) for name in (_objects(index) if everywhere else [clause.object])}
        lacking = [name for name, error in misfits.items() if isinstance(error, MissingFieldError)]
        findings.errors += (
            ToleratedIssue(clause.path, f"does not fit {quoted(name)}: {error}. Correct the policy", "policy")
            for name, error in misfits.items()
            if error and not isinstance(error, MissingFieldError)
        )
        if everywhere and len(lacking) == len(misfits) and not _is_general(clause):
            message = f"no object has {_listed(clause)}. Correct the policy, or add what is missing"
            findings.errors.append(ToleratedIssue(clause.path, message, "dangling_reference"))
        elif everywhere and lacking:
            findings.advisories.append(_closing(clause, lacking))
    if entry.key.type == sharing_rules.TYPE and not entry.fault:
        findings.errors += _rule_issues(index, sharing_rules.SharingRule.model_validate(entry.document))
    del findings.errors[limits.DESCRIBED_ISSUES :]
    return findings


def check_policies(proposal: Proposal) -> Iterator[Violation]:
    """The sets that stay as they are. `check_references` judges those that arrive."""
    arriving = {entry.key for entry in proposal.arriving}
    touched = proposal.touched_objects
    for name in dict.fromkeys([*touched, *(start for each in touched for start in proposal.after.leading_to(each))]):
        naming = (entry for entry in proposal.after.referrers("object", name) if entry.key.type in WITH_POLICIES)
        sets = {entry.key: entry for entry in (*naming, *proposal.after.sets_binding_every_object())}
        for key in sorted(sets.keys() - arriving):
            for clause in _clauses(sets[key]):
                binds = clause.object in (name, ANY_OBJECT) and (clause.predicate.follows_lookups or name in touched)
                if binds and (cause := _broken(proposal, name, key, clause)):
                    yield _culprit(proposal, name), _needed(name, key, clause, cause)


def _broken(proposal: Proposal, name: str, holder: Key, clause: _Clause) -> str | None:
    """Why the change of an object breaks a policy that stays as it is."""
    before, after = proposal.before, proposal.after
    was, error = _misfit(before, name, clause), _misfit(after, name, clause)
    if before.effective(name) and was is None:
        if after.effective(name) is None and clause.object == ANY_OBJECT and not _is_general(clause):
            others = (_misfit(after, other, clause) for other in _objects(after))
            if all(isinstance(each, MissingFieldError) for each in others):
                return f"no other object has {_listed(clause)}"
        return str(error) if error else None
    if isinstance(error, MissingFieldError):
        if was is None:
            proposal.advisories.append((holder, _closing(clause, [name])))
        return None
    return str(error) if error and (was is None or isinstance(was, MissingFieldError)) else None


def _rule_issues(index: Index, rule: sharing_rules.SharingRule) -> Iterator[Issue]:
    field = (_fields(index, rule.object) or {}).get(rule.shared_with.value)
    if rule.shared_with.type == "field" and field and field.reference != "sys_user":
        yield Issue("sharedWith.value", f"{quoted(field.name)} holds no user. Name a `user` field", "policy")
    effective = index.effective(rule.object)
    if effective and effective.document.get("sharingModel") == "controlled_by_parent" and rule.active:
        yield ToleratedIssue(
            "object", "is `controlled_by_parent`, so the rule would grant nothing. Share its master", "policy"
        )


def _clauses(entry: IndexedEntry) -> Iterator[_Clause]:
    if entry.key.type == sharing_rules.TYPE and not entry.fault:
        rule = sharing_rules.SharingRule.model_validate(entry.document)
        yield _Clause("condition", rule.object, policies.parse(rule.source))
    for position, policy in enumerate(entry.document.get("rowLevelSecurity") or ()):
        for key in ("using", "check") if policy.get("enabled") is not False else ():
            if policy.get(key) and (predicate := policies.readable(policy[key])):
                yield _Clause(f"rowLevelSecurity[{position}].{key}", policy["object"], predicate)


def _objects(index: Index) -> list[str]:
    return sorted({entry.key.name for entry in index.of_type("object") if not entry.fault})


def _fields(index: Index, name: str) -> Mapping[str, Field] | None:
    return definition.fields if (definition := index.definition(name)) else None


def _stored_fields(index: Index, name: str) -> Mapping[str, Field] | None:
    effective = index.effective(name)
    return _fields(index, name) if effective and effective.document.get("datasource") in (None, "default") else None


def _misfit(index: Index, name: str, clause: _Clause) -> PolicyError | None:
    try:
        if fields := _fields(index, name):
            clause.predicate.check(fields, partial(_stored_fields, index))
    except PolicyError as error:
        return error
    return None


def _is_general(clause: _Clause) -> bool:
    """Whether it names only fields that a new object has."""
    return clause.predicate.fields <= SYSTEM_FIELDS.keys()


def _listed(clause: _Clause) -> str:
    return " and ".join(map(quoted, sorted(clause.predicate.fields)))


def _closing(clause: _Clause, lacking: list[str]) -> Issue:
    more = f" and {len(lacking) - _NAMED_OBJECTS} more" if len(lacking) > _NAMED_OBJECTS else ""
    names = ", ".join(map(quoted, lacking[:_NAMED_OBJECTS])) + more
    return Issue(clause.path, f"needs {_listed(clause)}, and so admits no row of {names}", "policy")


def _culprit(proposal: Proposal, name: str) -> Key:
    own = (key for key in proposal.changes if key.type in OBJECT_PARTS and key.name == name)
    return next(own, next(iter(proposal.changes)))


def _needed(name: str, holder: Key, clause: _Clause, cause: str) -> TenonError:
    part = "the condition" if holder.type == sharing_rules.TYPE else "a row policy"
    message = (
        f"Cannot make this change: {part} of the {holder} would not fit {quoted(name)}, since {cause}. "
        "Change that first, or in the same commit."
    )
    listed = [holder.as_json() | {"path": clause.path, "field": field} for field in sorted(clause.predicate.fields)]
    return TenonError(Reason.DELETE_RESTRICTED, message, references=listed[: limits.LISTED_ISSUES])
