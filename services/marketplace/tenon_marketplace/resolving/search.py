"""Picks one version of each package that is needed, with resolvelib."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import resolvelib

from tenon_marketplace.resolving.choices import Candidate, Choices, Demand, ExhaustedError, StepBudget, UnmetError
from tenon_marketplace.resolving.narrowing import CandidatePool
from tenon_model import limits
from tenon_model.structs import replace


class Resolution(msgspec.Struct, frozen=True):
    """The versions that a resolution chose, and those that it passed over."""

    arriving: list[Candidate]
    """What to install or upgrade."""
    considered: list[str]
    """The packages whose installed version, or absence, the choice rests on."""
    passed_over: UnmetError | None = None
    """What stood in the way of the first attempt, if a later one was completed."""


def resolve(choices: Choices, attempts: Sequence[Sequence[Candidate]]) -> Resolution:
    """Completes the first of the attempts that can be, keeping what is installed wherever it can stay.

    Raises UnmetError about the first attempt.
    """
    budget = StepBudget(limits.RESOLUTION_STEPS)
    failures: list[UnmetError] = []
    for roots in attempts:
        try:
            return replace(_complete(choices, roots, budget), passed_over=failures[0] if failures else None)
        except ExhaustedError as error:
            raise ExhaustedError([*failures, error][0].demands) from None
        except UnmetError as error:
            failures.append(error)
    raise failures[0]


def _complete(choices: Choices, roots: Sequence[Candidate], budget: StepBudget) -> Resolution:
    settled = {root.package_id: root for root in roots}
    while True:
        pool = CandidatePool(choices, settled, budget)
        pool.narrow(root.package_id for root in roots)
        chosen = _search(pool, [each for each in pool.live if each in settled or each in choices.installed], budget)
        needed = _closure(chosen, roots)
        # Only a dependency may be upgraded. One that merely stood in the way is not ours to move.
        moved = [
            each for each in chosen.keys() - needed.keys() if each in choices.installed and not chosen[each].installed
        ]
        if not moved:
            return Resolution([each for each in reversed(needed.values()) if not each.installed], list(pool.live))
        settled |= {each: choices.installed[each] for each in moved}


def _closure(chosen: Mapping[str, Candidate], roots: Sequence[Candidate]) -> dict[str, Candidate]:
    found = {root.package_id: root for root in reversed(roots)}
    waiting = list(roots)
    for candidate in waiting:
        new = {needed: chosen[needed] for needed in candidate.dependencies if needed not in found}
        found |= new
        waiting += new.values()
    return found


def _search(pool: CandidatePool, present: list[str], budget: StepBudget) -> Mapping[str, Candidate]:
    # The budget bounds the search. `resolve` would also draw a graph, by a recursion as deep as the longest chain.
    provider = _Provider(pool, budget)
    resolution = resolvelib.resolvers.Resolution(provider, resolvelib.BaseReporter())
    try:
        return resolution.resolve([Demand(each, "*", None) for each in present], max_rounds=sys.maxsize).mapping
    except resolvelib.ResolutionImpossible:
        raise pool.explained(provider.conflicts) from None
    except ExhaustedError:
        raise ExhaustedError(provider.conflicts) from None


class _Provider(resolvelib.AbstractProvider[Demand, Candidate, str]):
    def __init__(self, pool: CandidatePool, budget: StepBudget) -> None:
        self._pool, self._budget = pool, budget
        self._rank = {
            package_id: (len(live) > 1, not any(each.installed for each in live.values()), position)
            for position, (package_id, live) in enumerate(pool.live.items())
        }
        self.conflicts: dict[Demand, None] = {}

    def identify(self, requirement_or_candidate: Demand | Candidate) -> str:
        return requirement_or_candidate.package_id

    def narrow_requirement_selection(self, identifiers: Any, *_: Any, **__: Any) -> list[str]:
        """What has no choice comes first, then what can stay as installed, so that the rest must fit around it."""
        return [min(identifiers, key=self._rank.__getitem__)]

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Demand]],
        incompatibilities: Mapping[str, Iterator[Candidate]],
    ) -> list[Candidate]:
        demands, live = list(requirements[identifier]), self._pool.live[identifier]
        self._budget.spend(len(live) + len(demands))
        versions = set(live).intersection(*(self._pool.fitting(identifier, each.range) for each in demands))
        if not versions and len(self.conflicts) < limits.LISTED_ISSUES:
            stated = (each for each in demands if each.by and each.by.package_id != identifier)
            self.conflicts |= dict.fromkeys(stated)
        versions.difference_update(each.version for each in incompatibilities[identifier])
        return [candidate for version, candidate in live.items() if version in versions]

    def is_satisfied_by(self, requirement: Demand, candidate: Candidate) -> bool:
        self._budget.spend(1)
        return candidate.version in self._pool.fitting(requirement.package_id, requirement.range)

    def get_dependencies(self, candidate: Candidate) -> list[Demand]:
        # Demanding itself holds a choice in place. Otherwise any later, newer package could upgrade an installed one.
        itself = Demand(candidate.package_id, candidate.version, candidate)
        return [itself, *(Demand(needed, wanted, candidate) for needed, wanted in candidate.dependencies.items())]
