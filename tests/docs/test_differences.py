"""The parts of `make compare` that need no ObjectStack."""

import pytest

from bench.differential import verdict
from bench.differential.suites import Outcome


def test_the_manual_lists_the_differences_that_the_comparison_allows():
    assert verdict.unmatched_subjects() == set()


@pytest.mark.parametrize(
    ("ours", "listed", "faults"),
    [
        ("1", {}, 0),
        ("2", {"case": "2"}, 0),
        ("2", {}, 1),
        ("3", {"case": "2"}, 1),
        ("1", {"case": "2"}, 1),
        ("1", {"gone": "2"}, 1),
    ],
)
def test_a_difference_passes_only_exactly_as_it_is_listed(ours, listed, faults):
    assert len(list(verdict.faults({"case": Outcome("1")}, {"case": Outcome(ours)}, listed))) == faults
