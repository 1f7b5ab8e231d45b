"""The runs as Markdown tables."""

from collections import Counter
from collections.abc import Sequence

from bench.fairness.runs import Run
from bench.fairness.tenants import Sizes
from bench.report import figure, table
from bench.timing import Timing

_READ_MILLISECONDS = 100
_BATCHES = 1
_MEGABYTES = 600
_LEVEL = 1.1


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} x {outcome}" for outcome, count in sorted(counts.items()))


def _against(value: float, aim: float) -> str:
    return figure(value) + ("" if value < aim else ", missed")


def _row(run: Run) -> list[str]:
    reads, write, batches = Timing.of(run.b.reads), max(run.b.writes), run.batches_awaited()
    got = [f"{what}: {_counts(counts)}" for what, counts in sorted(run.outcomes.items())]
    return [
        run.name,
        figure(run.seconds),
        f"{_counts(run.b.refusals()) or 0} of {len(run.b.reads) + len(run.b.writes):,}",
        figure(reads.median),
        _against(reads.p99, _READ_MILLISECONDS),
        figure(1000 * write),
        str(batches) + ("" if batches <= _BATCHES else ", missed"),
        _against(max(map(max, run.megabytes.values())), _MEGABYTES),
        "; ".join([*got, *(f"**not shown to have run: {what}**" for what in run.unproved)]),
    ]


def service(runs: Sequence[Run], sizes: Sizes, batch_seconds: float) -> str:
    head = ["Load", "Seconds", "B's refusals", "B's median read, ms", "p99", "B's longest write, ms"]
    rows = table([*head, "Batches during one write", "Largest process, MB", "What the load got"], map(_row, runs))
    return (
        f"A has {sizes.rows:,} rows. A batch has {sizes.batch:,} records, "
        f"and takes {figure(1000 * batch_seconds)} ms on the idle server.\n\n{rows}"
    )


def memory(run: Run) -> str:
    def row(process: str, samples: list[float]) -> list[str]:
        count = len(samples)
        peaks = [max(samples[count * part // 3 : count * (part + 1) // 3] or samples) for part in range(3)]
        level = "Yes" if peaks[2] <= _LEVEL * peaks[1] else "No"
        return [process, *map(figure, (samples[0], *peaks)), _against(max(peaks), _MEGABYTES), level]

    head = [f"{run.name}, in MB", "At the start", "First third", "Second", "Last", "Peak", "Levels off"]
    return table(head, (row(*each) for each in run.megabytes.items()))
