"""Runs the benchmark's parts, prints their tables, and with --write puts them into docs/performance.md."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import comparison, growth, hierarchy, hooks, report, script, servers
from bench.pocketbase import runs, wrk


def side_by_side(folder: Path, options: argparse.Namespace) -> str:
    with servers.objectstack(folder / "peer") as peer, servers.tenon(folder / "tenon") as tenon:
        theirs, ours = comparison.run_script(peer, tenon)
    if options.write:
        (report.DOCS / "performance.svg").write_text(report.chart(theirs, ours))
    return report.side_by_side(theirs, ours, comparison.run_floor(folder / "floor"))


def other_shapes(folder: Path, _: argparse.Namespace) -> str:
    with servers.tenon(folder / "tenon") as tenon:
        script.furnish(tenon)
        over_grpc = comparison.run_grpc(tenon)
    with servers.tenon_apart(folder / "apart") as apart:
        return report.other_shapes(comparison.run_script(apart)[0], over_grpc)


def growing(folder: Path, _: argparse.Namespace) -> str:
    return report.growth(growth.with_many_items(folder / "items"), growth.with_many_rows(folder / "rows"))


PARTS: dict[str, Callable[[Path, argparse.Namespace], str]] = {
    "compare": side_by_side,
    "pocketbase": runs.compare,
    "shapes": other_shapes,
    "growth": growing,
    "hooks": lambda folder, _: hooks.hook_cost(folder),
    "hierarchy": lambda folder, _: hierarchy.hierarchy_cost(folder),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--write", action="store_true")
    runs.add_options(parser)
    arguments = parser.parse_args()
    names = arguments.only or list(PARTS)
    if arguments.write and (arguments.row or arguments.connections):
        parser.error("--write replaces whole tables, so leave out --row and --connections.")
    if "pocketbase" in names:
        wrk.require()
    for name in names:
        # Beside the checkout, because a temporary folder may be in memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(prefix=".run-", dir=Path(__file__).parent) as folder:
            text = PARTS[name](Path(folder), arguments)
        print(f"\n{text}", flush=True)
        if arguments.write:
            report.write(name, text)


main()
