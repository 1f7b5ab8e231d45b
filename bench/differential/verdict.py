"""Holds two servers' outcomes against the list of differences."""

from collections.abc import Iterator, Mapping

from bench.differential.suites import Outcome, load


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
