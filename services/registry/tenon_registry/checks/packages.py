"""Dependencies hold at all times, and a namespace has one owner."""

from collections.abc import Iterator

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.keys import PACKAGE, Key, package_key
from tenon_model.packages.records import PackageRecord
from tenon_model.packages.versions import satisfies
from tenon_registry.checks.proposal import Proposal, Violation
from tenon_registry.entries import IndexedEntry
from tenon_registry.index import Index

_SHARED_NAMESPACES = ("base", "system", "sys")


def check_packages(proposal: Proposal) -> Iterator[Violation]:
    for key, entry in proposal.changes.items():
        if key.type != PACKAGE:
            continue
        error = _still_needed(proposal, key, entry)
        if entry and entry.record:
            error = error or _unsatisfied(proposal.after, entry) or _namespace_taken(proposal, entry.record)
            error = error or _circular(proposal.after, entry.record)
        if error:
            yield key, error


def unmet_dependencies(index: Index, package: IndexedEntry) -> Iterator[Document]:
    for needed, wanted in package.record.dependencies.items() if package.record else ():
        found = index.package(needed)
        if found is None:
            cause = "which is not installed"
        elif not satisfies(found.version, wanted):
            cause = f"not {found.version}"
        elif index.is_disabled(needed) and not package.disabled:
            cause = "which is disabled"
        else:
            continue
        yield {
            "packageId": package.key.name,
            "dependency": needed,
            "range": wanted,
            "version": found.version if found else None,
            "message": f"{package.key.name} needs {needed} {wanted}, {cause}",
        }


def _unsatisfied(index: Index, package: IndexedEntry) -> TenonError | None:
    name = package.key.name
    unmet = [*unmet_dependencies(index, package)]
    for dependant in index.referrers(PACKAGE, name):
        unmet += (miss for miss in unmet_dependencies(index, dependant) if miss["dependency"] == name)
    if not unmet:
        return None
    named = "; ".join(miss["message"] for miss in unmet[:10]) + (f" (and {len(unmet) - 10} more)" if unmet[10:] else "")
    message = f"{named}. Install, enable or upgrade what is needed first."
    return TenonError(Reason.DEPENDENCY_UNSATISFIED, message, unmet=unmet[: limits.LISTED_ISSUES])


def _circular(index: Index, record: PackageRecord) -> TenonError | None:
    """Managed packages that need each other could never be uninstalled. An authored one can drop its dependency."""
    reached, seen = [record] if record.managed else [], {record.id}
    for package in reached:
        if record.id in package.dependencies:
            message = f"{record.id} and {package.id} would depend on each other, so neither could be uninstalled."
            return TenonError(Reason.DEPENDENCY_UNSATISFIED, f"{message} Drop one of the two dependencies.")
        reached += (
            each for each in map(index.package, sorted(package.dependencies.keys() - seen)) if each and each.managed
        )
        seen.update(package.dependencies)
    return None


def _still_needed(proposal: Proposal, key: Key, entry: IndexedEntry | None) -> TenonError | None:
    old = proposal.before.entry(key)
    if entry and not (entry.disabled and old and not old.disabled):
        return None
    dependants = sorted(
        other.key.name for other in proposal.after.referrers(PACKAGE, key.name) if not (entry and other.disabled)
    )
    verb = "disable" if entry else "remove"
    if dependants:
        message = f"Package {key.name} is needed by {', '.join(dependants)}. To {verb} it, {verb} those first."
        return TenonError(Reason.DELETE_RESTRICTED, message, dependants=dependants)
    if entry is None and (left := sorted(other.key for other in proposal.after.of_package(key.name))):
        message = f"Package {key.name} would go while it still holds {len(left)} items, such as the {left[0]}."
        return TenonError(Reason.DELETE_RESTRICTED, f"{message} Delete the package instead.")
    return None


def _namespace_taken(proposal: Proposal, record: PackageRecord) -> TenonError | None:
    index, old = proposal.after, proposal.before.package(record.id)
    if not record.namespace or record.namespace in _SHARED_NAMESPACES or (old and old.namespace == record.namespace):
        return None
    sharing = {
        entry.key.name
        for entry in index.of_type(PACKAGE)
        if entry.record and entry.record.namespace == record.namespace
    }
    sharing.discard(record.id)
    if not sharing:
        return None
    related = index.closure(record.id).union(
        record.siblings, (other for other in sharing if record.id in index.closure(other))
    )
    if sharing & related:
        return None
    owner = min(sharing, key=lambda other: (package_key(other) in proposal.changes, other))
    message = f"The namespace {quoted(record.namespace)} belongs to {owner}. Choose another, or depend on that package."
    return TenonError(Reason.NAMESPACE_CONFLICT, message, namespace=record.namespace, ownerPackageId=owner)
