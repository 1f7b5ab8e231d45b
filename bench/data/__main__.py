"""Prints a table of what each large transfer takes, and fails if one misses its target."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.data import exports, files, imports

SUITES = {"files": files.measure, "imports": imports.measure, "exports": exports.measure}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench-data", description=__doc__)
    parser.add_argument("--only", choices=SUITES)
    parser.add_argument("--database", choices=("sqlite", "postgres"), default="sqlite")
    options, missed = parser.parse_args(), False
    print("| Work | Seconds | More memory, MB | Target, MB |\n| --- | --- | --- | --- |")
    for name in [options.only] if options.only else SUITES:
        with tempfile.TemporaryDirectory() as folder:
            for cost in SUITES[name](Path(folder), options.database):
                print(f"| {cost.work} | {cost.seconds:.1f} | {cost.megabytes:.1f} | {cost.target_megabytes} |")
                missed |= cost.megabytes > cost.target_megabytes
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
