"""Rules out the versions that can be in no solution, so that the search seldom has to step back."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence

from tenon_marketplace.resolving.choices import Candidate, Choices, Demand, StepBudget, UnmetError
from tenon_model import limits
from tenon_model.packages.versions import satisfies


class CandidatePool:
    """The candidates that are still in the running, once the versions of some packages are settled."""

    def __init__(self, choices: Choices, settled: Mapping[str, Candidate], budget: StepBudget) -> None:
        self._choices, self._settled, self._budget = choices, settled, budget
        self._blame: defaultdict[str, dict[Candidate, Demand]] = defaultdict(dict)
        self.live: dict[str, dict[str, Candidate]] = {}
        """By package and version, best first."""

    def narrow(self, roots: Iterable[str]) -> None:
        """Raises UnmetError if a package that must be there has no version left."""
        dependants = self._reach(roots)
        needed = {*self._settled, *self._choices.installed}
        waiting, queued = deque(self.live), set(self.live)
        while waiting:
            package_id = waiting.popleft()
            queued.remove(package_id)
            changed = [package_id] if self._drop_unsupported(package_id) else []
            if package_id in needed:
                if not self.live[package_id]:
                    raise self.explained(self._blame[package_id].values())
                changed += self._constrain_dependencies(package_id, needed)
            for affected in (each for one in changed for each in (one, *dependants[one]) if each not in queued):
                queued.add(affected)
                waiting.append(affected)

    def fitting(self, package_id: str, wanted: str) -> Collection[str]:
        if only := self._settled.get(package_id):
            return (only.version,) if satisfies(only.version, wanted) else ()
        return self._choices.fitting(package_id, wanted)

    def explained(self, demands: Iterable[Demand]) -> UnmetError:
        """The demands, and those that ruled out the best version which each would have taken."""
        found = dict.fromkeys(demands)
        waiting = deque(found)
        while waiting and len(found) < limits.LISTED_ISSUES:
            package_id, wanted, _ = waiting.popleft()
            fits, blame = self.fitting(package_id, wanted), self._blame[package_id]
            options = [self._settled[package_id]] if package_id in self._settled else self._choices.of(package_id)
            cause = next((blame[each] for each in options if each in blame and each.version in fits), None)
            if cause and cause not in found:
                found[cause] = None
                waiting.append(cause)
        return UnmetError(found)

    def _reach(self, roots: Iterable[str]) -> Mapping[str, Sequence[str]]:
        """Takes in all that the roots might need. Returns, for each package, those that might need it."""
        dependants: defaultdict[str, list[str]] = defaultdict(list)
        waiting = deque(roots)
        while waiting:
            if (package_id := waiting.popleft()) in self.live:
                continue
            options = [self._settled[package_id]] if package_id in self._settled else self._choices.of(package_id)
            self.live[package_id] = {each.version: each for each in options}
            self._budget.spend(len(options))
            for needed in dict.fromkeys(needed for each in options for needed in each.dependencies):
                dependants[needed].append(package_id)
                waiting.append(needed)
        # Any other installed package stays as it is, and so do its demands.
        for package_id, other in self._choices.installed.items():
            for needed, wanted in other.dependencies.items() if package_id not in self.live else ():
                if needed in self.live:
                    self._keep(needed, self.fitting(needed, wanted), Demand(needed, wanted, other))
        return dependants

    def _drop_unsupported(self, package_id: str) -> bool:
        live = self.live[package_id]
        before = len(live)
        for candidate in list(live.values()):
            self._budget.spend(len(candidate.dependencies))
            for needed, wanted in candidate.dependencies.items():
                if self.live[needed].keys().isdisjoint(self.fitting(needed, wanted)):
                    self._blame[package_id][live.pop(candidate.version)] = Demand(needed, wanted, candidate)
                    break
        return len(live) < before

    def _constrain_dependencies(self, package_id: str, needed: set[str]) -> list[str]:
        """What every remaining version needs must be there, in a version that at least one of them takes."""
        candidates = list(self.live[package_id].values())
        changed = []
        for dependency, wanted in candidates[0].dependencies.items():
            self._budget.spend(len(candidates))
            if all(dependency in each.dependencies for each in candidates):
                taken = set[str]().union(*(self.fitting(dependency, c.dependencies[dependency]) for c in candidates))
                if self._keep(dependency, taken, Demand(dependency, wanted, candidates[0])) or dependency not in needed:
                    needed.add(dependency)
                    changed.append(dependency)
        return changed

    def _keep(self, package_id: str, versions: Collection[str], cause: Demand) -> bool:
        live = self.live[package_id]
        others = [version for version in live if version not in versions]
        self._blame[package_id] |= {live.pop(version): cause for version in others}
        return bool(others)
