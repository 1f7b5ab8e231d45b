"""Turns what a caller asks for into the releases to install, or into a refusal that names what stands in the way."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import msgspec

from tenon_marketplace.catalog import Catalog, described, no_release
from tenon_marketplace.releases import Release
from tenon_marketplace.resolving.choices import Candidate, Choices, Demand, ExhaustedError, UnmetError
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.packages.records import PackageRecord
from tenon_model.packages.versions import is_range, satisfies, version_key
from tenon_model.structs import replace

LATEST = "latest"


class InstallPlan(msgspec.Struct, frozen=True):
    """The releases that one request installs."""

    releases: list[Release]
    """To take from the catalog."""
    assuming: Mapping[str, str]
    """The installed version of each package that was considered, or empty text."""
    held_back: str = ""
    """Why a newer release of the requested package was passed over."""

    @property
    def siblings(self) -> list[list[str]]:
        return [[each.package_id, *each.facts.siblings] for each in self.releases if each.facts.siblings]


class Planner:
    """The planner of one request's install. It reads each package's releases once."""

    def __init__(self, catalog: Catalog, installed: Iterable[Candidate] = ()) -> None:
        self._releases_of = cache(catalog.releases_of)
        self._installed = {each.package_id: each for each in installed}

    def for_release(self, package_id: str, wanted: str) -> InstallPlan:
        if not is_range(wanted):
            message = f"`versionId` must be a version, an npm range or `latest`, and {quoted(wanted)} is none of them."
            raise TenonError(Reason.INVALID_REQUEST, message)
        fitting = [each for each in self._offered(package_id) if satisfies(each.version, wanted)]
        roots = list(map(self._with_siblings, fitting))
        current = self._installed.get(package_id)
        if current and not current.authored and satisfies(current.version, wanted):
            newer = [each for each in roots if version_key(each.version) > version_key(current.version)]
            roots = [*newer, current] if wanted == LATEST else [current]
        if not roots:
            raise no_release(package_id, wanted, self._releases_of(package_id))
        return self._plan(Choices(self._installed, self._offered), [[root] for root in roots], given=())

    def for_artifact(self, manifests: Sequence[Document]) -> InstallPlan:
        roots = list(map(_candidate, manifests))
        return self._plan(Choices(self._installed, self._offered), [roots], given=roots)

    def for_rehearsal(self, manifests: Sequence[Document]) -> tuple[InstallPlan, list[Demand]]:
        """Passes over the dependencies that the catalog cannot meet today, and gives those of these manifests."""
        own = {manifest["id"] for manifest in manifests}

        def lacking(each: Candidate) -> list[Demand]:
            demands = (Demand(needed, wanted, each) for needed, wanted in each.dependencies.items())
            return [one for one in demands if one.package_id not in own and not self._offers(one.package_id, one.range)]

        def without_those(each: Candidate) -> Candidate:
            gone = {demand.package_id for demand in lacking(each)}
            return replace(each, dependencies={k: v for k, v in each.dependencies.items() if k not in gone})

        stated = list(map(_candidate, manifests))
        roots = list(map(without_those, stated))
        choices = Choices({}, lambda package_id: list(map(without_those, self._offered(package_id))))
        return self._plan(choices, [roots], given=roots), [demand for each in stated for demand in lacking(each)]

    def _plan(self, choices: Choices, attempts: list[list[Candidate]], given: Sequence[Candidate]) -> InstallPlan:
        from tenon_marketplace.resolving.search import resolve  # a start need not wait for resolvelib

        try:
            resolution = resolve(choices, attempts)
        except UnmetError as error:
            raise self._refusal(error) from None
        return InstallPlan(
            releases=[self._release(each) for each in resolution.arriving if each not in given],
            assuming={k: self._installed[k].version if k in self._installed else "" for k in resolution.considered},
            held_back=self._held_back(attempts[0][0], resolution.passed_over),
        )

    def _refusal(self, error: UnmetError) -> TenonError:
        if isinstance(error, ExhaustedError):
            verdict = (
                f"The search for versions that fit together ended at its limit of {limits.RESOLUTION_STEPS:,} steps"
            )
            advice = "Install some of the dependencies first, in the versions that you want."
        else:
            verdict = "No versions fit together"
            advice = "Publish a version that fits, or upgrade the packages that hold one back."
        message = f"{verdict}: {self._explanation(error)}. {advice}" if error.demands else f"{verdict}. {advice}"
        unmet = [_unmet(demand) for demand in error.demands[: limits.LISTED_ISSUES]]
        return TenonError(Reason.DEPENDENCY_UNSATISFIED, message, unmet=unmet)

    def _held_back(self, newest: Candidate, error: UnmetError | None) -> str:
        return f"{newest.package_id} {newest.version} was passed over: {self._explanation(error)}." if error else ""

    def _explanation(self, error: UnmetError) -> str:
        shown = error.demands[:10]
        more = [f"{len(error.demands) - len(shown)} more ranges"] if error.demands[10:] else []
        available = [self._availability(package_id) for package_id in dict.fromkeys(each.package_id for each in shown)]
        return f"{'; '.join([*(_unmet(each)['message'] for each in shown), *more])}. {'. '.join(available)}"

    def _availability(self, package_id: str) -> str:
        current = self._installed.get(package_id)
        state = (
            ""
            if current is None
            else f"{current.version} is {'authored here' if current.authored else 'installed'}, and "
        )
        return f"Of {package_id}, {state}the catalog has {described(self._releases_of(package_id))}"

    def _offered(self, package_id: str) -> list[Candidate]:
        known = self._releases_of(package_id)
        return [Candidate(package_id, each.version, each.facts.dependencies) for each in known if not each.yanked]

    def _offers(self, package_id: str, wanted: str) -> bool:
        return any(not each.yanked and satisfies(each.version, wanted) for each in self._releases_of(package_id))

    def _release(self, candidate: Candidate) -> Release:
        return next(each for each in self._releases_of(candidate.package_id) if each.version == candidate.version)

    def _with_siblings(self, root: Candidate) -> Candidate:
        """Asking for one package of an artifact installs the whole artifact, as sending it would."""
        siblings = {package_id: f">={version}" for package_id, version in self._release(root).facts.siblings.items()}
        offered = {package_id: wanted for package_id, wanted in siblings.items() if self._offers(package_id, wanted)}
        return replace(root, dependencies={**offered, **root.dependencies})


def _candidate(manifest: Document) -> Candidate:
    record = PackageRecord(manifest)
    return Candidate(record.id, record.version, record.dependencies)


def _unmet(demand: Demand) -> Document:
    by = demand.by
    assert by is not None
    message = (
        f"{by.package_id} {by.version}{' (installed)' if by.installed else ''} needs {demand.package_id} {demand.range}"
    )
    return {"packageId": by.package_id, "dependency": demand.package_id, "range": demand.range, "message": message}
