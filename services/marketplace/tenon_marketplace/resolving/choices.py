"""The versions that a resolution chooses among, and the work that it may spend on them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from tenon_model.packages.versions import satisfies, version_key


class Candidate(msgspec.Struct, frozen=True, eq=False):
    """A version of a package that a resolution may choose."""

    package_id: str
    version: str
    dependencies: Mapping[str, str]
    installed: bool = False
    authored: bool = False
    """No release can replace it."""


class Demand(NamedTuple):
    """A range of a package's versions, and who asks for it."""

    package_id: str
    range: str
    by: Candidate | None


class UnmetError(Exception):
    """No choice of versions meets the demands."""

    def __init__(self, demands: Iterable[Demand]) -> None:
        self.demands = list(dict.fromkeys(demands))


class ExhaustedError(UnmetError):
    """The resolution has done all the work that it may. Its demands are those that it saw clash."""


class StepBudget:
    """The work that one resolution may do.

    Counted in steps rather than seconds, so that a request has the same answer on a busy machine.
    """

    def __init__(self, steps: int) -> None:
        self._left = steps

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise ExhaustedError(())


class Choices:
    """The releases that a resolution chooses from.

    `offered` gives a package's releases that are not yanked, newest first. It is asked once for each.
    """

    def __init__(self, installed: Mapping[str, Candidate], offered: Callable[[str], Sequence[Candidate]]) -> None:
        self.installed = installed
        self._offered = offered
        self._options: dict[str, list[Candidate]] = {}
        self._fitting: dict[tuple[str, str], frozenset[str]] = {}

    def of(self, package_id: str) -> list[Candidate]:
        """Best first: the installed version, then the newer releases from the newest down."""
        if package_id not in self._options:
            current = self.installed.get(package_id)
            found = [] if current and current.authored else list(self._offered(package_id))
            if current:
                found = [current, *(c for c in found if version_key(c.version) > version_key(current.version))]
            self._options[package_id] = found
        return self._options[package_id]

    def fitting(self, package_id: str, wanted: str) -> frozenset[str]:
        """The versions among `of` that lie in a range."""
        if (found := self._fitting.get((package_id, wanted))) is None:
            found = frozenset(each.version for each in self.of(package_id) if satisfies(each.version, wanted))
            self._fitting[package_id, wanted] = found
        return found
