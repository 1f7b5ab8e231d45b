"""Fails on a difference that `cases/differences.yaml` does not list, and on a listed one that is gone."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path

from bench import servers
from bench.differential import suites, verdict
from bench.differential.session import Session


def outcomes(start: Callable[[Path], AbstractContextManager[servers.Server]], suite: str) -> dict[str, suites.Outcome]:
    """Each suite has a new server, because ObjectStack slows with every object that is saved."""
    with tempfile.TemporaryDirectory() as folder, start(Path(folder) / "server") as server:
        return suites.run(Session(server), suite)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.differential", description=__doc__)
    parser.add_argument("--only", choices=suites.SUITES, action="append")
    chosen, unmatched = parser.parse_args().only or suites.SUITES, verdict.unmatched_subjects()
    for subject in sorted(unmatched):
        print(f"Only one of docs/differences.md and cases/differences.yaml has the subject: {subject}")
    failed = bool(unmatched)
    for suite in chosen:
        with ThreadPoolExecutor() as pool:
            theirs, ours = pool.map(outcomes, (servers.objectstack, servers.tenon), (suite, suite))
        listed = verdict.listed(suite)
        faults = list(verdict.faults(theirs, ours, listed))
        print(f"{suite}: {len(ours)} cases, {len(listed)} listed differences, {len(faults)} faults", flush=True)
        print("".join(f"  {fault}\n" for fault in faults), end="", flush=True)
        failed |= bool(faults)
    sys.exit(failed)


main()
