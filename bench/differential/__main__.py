"""Fails on a difference that `cases/differences.yaml` does not list, and on a listed one that is gone."""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench import servers
from bench.differential import suites, verdict
from bench.differential.session import Session
from bench.wire import Request


def _their_outcomes(suite: str, folder: Path, app: Any) -> dict[str, suites.Outcome]:
    """ObjectStack binds an app's logic only when it starts."""
    artifact = folder / "app.json"
    artifact.write_text(json.dumps(app))
    with servers.objectstack(folder / "theirs", artifact=artifact if app else None) as server:
        return suites.run(Session(server), suite)


def _our_outcomes(suite: str, folder: Path, app: Any) -> dict[str, suites.Outcome]:
    with servers.tenon(folder / "ours") as server:
        if app:
            server.call(Request("POST", "/marketplace/install-local", {"manifest": app}))
        return suites.run(Session(server), suite)


def outcomes(suite: str) -> list[dict[str, suites.Outcome]]:
    """Theirs and ours. Each suite has new servers, because ObjectStack slows with every object that is saved."""
    app = data.get("app") if isinstance(data := suites.load(suite), dict) else None
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        return list(pool.map(lambda side: side(suite, Path(folder), app), (_their_outcomes, _our_outcomes)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.differential", description=__doc__)
    parser.add_argument("--only", choices=suites.SUITES, action="append")
    chosen, unmatched = parser.parse_args().only or suites.SUITES, verdict.unmatched_subjects()
    for subject in sorted(unmatched):
        print(f"Only one of docs/differences.md and cases/differences.yaml has the subject: {subject}")
    failed = bool(unmatched)
    for suite in chosen:
        theirs, ours = outcomes(suite)
        listed = verdict.listed(suite)
        faults = list(verdict.faults(theirs, ours, listed))
        print(f"{suite}: {len(ours)} cases, {len(listed)} listed differences, {len(faults)} faults", flush=True)
        print("".join(f"  {fault}\n" for fault in faults), end="", flush=True)
        failed |= bool(faults)
    sys.exit(failed)


main()
