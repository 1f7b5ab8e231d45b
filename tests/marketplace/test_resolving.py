"""The resolver alone, against trying every combination."""

import itertools
import random

import pytest

from tenon_marketplace.resolving.choices import Candidate, Choices, ExhaustedError, UnmetError
from tenon_marketplace.resolving.search import resolve
from tenon_model import limits
from tenon_model.packages.versions import satisfies

VERSIONS = ("3.0.0", "2.0.0", "1.0.0")
RANGES = ("*", "^1", "^2", "^3", ">=2", "<3", "1 || 3")


def holds(present):
    return all(
        needed in present and satisfies(present[needed].version, wanted)
        for each in present.values()
        for needed, wanted in each.dependencies.items()
    )


def world(chance):
    """A catalog, cycles included, and some of it installed. The package `a` is the one to install."""
    names = "abcde"
    catalog = {
        name: [
            Candidate(
                name,
                version,
                {other: chance.choice(RANGES) for other in names[1:] if other != name and chance.random() < 0.35},
            )
            for version in VERSIONS
        ]
        for name in names
    }
    while True:
        picked = [chance.choice(catalog[name]) for name in names[1:] if chance.random() < 0.5]
        installed = {
            each.package_id: Candidate(each.package_id, each.version, each.dependencies, True) for each in picked
        }
        if holds(installed):
            return catalog, installed


def solutions(choices, root):
    """Every state that holds, and in which only what the root needs has changed."""
    options = [choices.of(name) + ([] if name in choices.installed else [None]) for name in "bcde"]
    for combination in itertools.product(*options):
        present = {each.package_id: each for each in (root, *combination) if each}
        if holds(present):
            needed = ["a"]
            for name in needed:
                needed += [other for other in present[name].dependencies if other not in needed]
            if all(each.installed or name in needed for name, each in present.items()):
                yield present


def upgraded(present, installed):
    return {name for name in installed if not present[name].installed}


def test_the_newest_version_that_can_be_installed_is_found_with_no_needless_upgrade():
    outcomes = set()
    for number in range(400):
        catalog, installed = world(random.Random(number))
        choices = Choices(installed, catalog.__getitem__)
        attempts = [[root] for root in catalog["a"]]
        best = next(filter(None, (list(solutions(choices, root)) for root in catalog["a"])), None)
        if best is None:
            with pytest.raises(UnmetError) as raised:
                resolve(choices, attempts)
            assert raised.value.demands, number
            outcomes.add("refused")
            continue
        present = installed | {each.package_id: each for each in resolve(choices, attempts).arriving}
        assert present in best, number
        assert not any(upgraded(other, installed) < upgraded(present, installed) for other in best), number
        outcomes.add("upgraded" if upgraded(present, installed) else "kept")
    assert outcomes == {"refused", "upgraded", "kept"}


def test_a_chain_longer_than_the_stack_is_resolved():
    def offered(name):
        return [Candidate(name, "1.0.0", {str(int(name) + 1): "^1"} if int(name) < 1100 else {})]

    assert len(resolve(Choices({}, offered), [offered("0")]).arriving) == 1101


def test_a_hopeless_search_ends_at_the_limit_and_names_what_clashed(monkeypatch):
    monkeypatch.setattr(limits, "RESOLUTION_STEPS", 20_000)
    guests = [f"guest {number}" for number in range(1, 14)]

    def offered(name):
        """Thirteen guests each need one of twelve seats to themselves."""
        if name.startswith("seat"):
            return [Candidate(name, f"{number}.0.0", {}) for number in range(1, 14)]
        return [Candidate(name, f"{seat}.0.0", {f"seat {seat}": name.split()[1]}) for seat in range(1, 13)]

    with pytest.raises(ExhaustedError) as raised:
        resolve(Choices({}, offered), [[Candidate("party", "1.0.0", dict.fromkeys(guests, "*"))]])
    assert len({each.by.package_id for each in raised.value.demands}) > 1
