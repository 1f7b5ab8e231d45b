"""Holds two servers' outcomes against the list of differences."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from bench.differential.suites import Outcome, load

_PAGE = Path(__file__).parents[2] / "docs" / "differences.md"


def unmatched_subjects() -> set[str]:
    """Those that have a row in the manual's sections on records and logic but no case, or cases but no row."""
    section = "".join(each for each in _PAGE.read_text().split("\n## ") if each.startswith(("Records\n", "Logic\n")))
    rows = re.findall(r"^\| (.+?) \| (.+?) \|", section, re.MULTILINE)
    return {subject for subject, theirs in rows if theirs not in ("ObjectStack", "---")} ^ set(load("differences"))


def listed(suite: str) -> dict[str, str]:
    """Tenon's outcome in each case that is meant to differ."""
    return {
        case: outcome for by_suite in load("differences").values() for case, outcome in by_suite.get(suite, {}).items()
    }


def faults(theirs: Mapping[str, Outcome], ours: Mapping[str, Outcome], expected: Mapping[str, str]) -> Iterator[str]:
    for case in sorted(expected.keys() - ours.keys()):
        yield f"{case}\n    is listed, but there is no such case"
    for case, outcome in ours.items():
        if outcome.text == theirs[case].text:
            if case in expected:
                yield f"{case}\n    is listed, but both answer {outcome.text}"
        elif outcome.text != expected.get(case):
            listing = f"is listed as {expected[case]}" if case in expected else "is not listed"
            yield f"{case}\n    {listing}\n    ObjectStack: {theirs[case]}\n    Tenon: {outcome}"
