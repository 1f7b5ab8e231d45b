"""The results as Markdown tables, and as a chart."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from bench.comparison import Result
from bench.growth import ManyItems, ManyRows
from bench.script import SCRIPT
from bench.timing import Timing

DOCS = Path(__file__).parents[1] / "docs"


def write(name: str, text: str) -> None:
    """Replaces what stands between that name's marks in the manual."""
    page, marks = DOCS / "performance.md", (f"<!-- {name} -->\n", f"<!-- end of {name} -->")
    page.write_text(re.sub(".*".join(marks), lambda _: text.join(marks), page.read_text(), flags=re.DOTALL))


def figure(number: float | None) -> str:
    """To three digits."""
    return "" if not number else f"{number:,.{max(0, 2 - math.floor(math.log10(number)))}f}"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---", *["---:"] * (len(head) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def ratios(peer: Result, own: Result) -> list[tuple[str, float, float, float]]:
    """What was measured, ObjectStack's figure, Tenon's, and the ratio that Tenon aims for."""
    return [
        *((work.name, peer.timings[work.name].median, own.timings[work.name].median, work.aim) for work in SCRIPT),
        ("Start to ready", 1000 * peer.ready_seconds, 1000 * own.ready_seconds, 3),
        ("Memory at rest (MB)", peer.at_rest.proportional, own.at_rest.proportional, 3),
    ]


def side_by_side(peer: Result, own: Result, floor: Timing) -> str:
    medians = table(
        ["Median, in ms", "ObjectStack", "Tenon", "Ratio", "Aim"],
        (
            [
                name,
                figure(theirs),
                figure(ours),
                f"{theirs / ours:.1f}x",
                f"{aim}x" + ("" if theirs / ours >= aim else ", missed"),
            ]
            for name, theirs, ours, aim in ratios(peer, own)
        ),
    )
    details = table(
        ["ObjectStack / Tenon", "p99, ms", "CPU per request, ms", "Requests a second, 16 connections"],
        (
            [
                name,
                *(
                    " / ".join(filter(None, (figure(getattr(each.timings[name], part)) for each in (peer, own))))
                    for part in ("p99", "cpu", "per_second")
                ),
            ]
            for name in own.timings
        ),
    )
    times_the_floor = own.timings[SCRIPT[0].name].median / floor.median
    return (
        f"{medians}\n{details}\nThe floor is {figure(floor.median)} ms "
        f"and {figure(floor.per_second)} requests a second. "
        f"Getting an object takes {times_the_floor:.1f} times as long (aim: 3).\n"
        "Memory is the proportional set size, in which shared pages count once. At rest, the resident sizes of "
        f"ObjectStack's processes add up to {figure(peer.at_rest.resident)} MB, "
        f"and Tenon's to {figure(own.at_rest.resident)} MB.\n"
        f"After the script, ObjectStack holds {figure(peer.megabytes_after)} MB "
        f"and Tenon {figure(own.megabytes_after)} MB.\n"
    )


def other_shapes(apart: Result, grpc: Mapping[str, Timing]) -> str:
    rows = (
        [
            name,
            figure(each.median),
            figure(each.p99),
            figure(each.cpu),
            figure(each.per_second),
            figure(grpc[name].median if name in grpc else None),
        ]
        for name, each in apart.timings.items()
    )
    head = ["In ms", "Apart: median", "p99", "CPU", "Requests a second", "One process, gRPC: median"]
    return (
        f"{table(head, rows)}\nApart, all are ready in {figure(apart.ready_seconds)} s, "
        f"and hold {figure(apart.at_rest.proportional)} MB with PostgreSQL "
        f"(their resident sizes add up to {figure(apart.at_rest.resident)} MB).\n"
    )


def growth(items: ManyItems, rows: ManyRows) -> str:
    lines = (
        [
            each.what,
            figure(each.small),
            figure(each.large),
            f"{each.large / each.small:.2f}x",
            f"{each.aim}x" + ("" if each.large <= each.aim * each.small else ", missed"),
        ]
        for each in (*items.growths, *rows.growths)
    )
    reads = items.reads_meanwhile
    return (
        f"{table(['Median, in ms', 'Small', 'Large', 'Ratio', 'Aim'], lines)}\n"
        f"With 10,000 items Tenon is ready in {figure(items.ready_seconds)} s (aim: 3), "
        f"and holds {figure(items.megabytes)} MB once it has listed them (aim: 400).\n"
        f"Installing 9,900 items took {figure(items.install_seconds)} s. "
        f"Reads meanwhile took {figure(reads.median)} ms at the median, "
        f"{figure(reads.p99)} ms at p99 and {figure(items.slowest_read)} ms at the most.\n"
        f"Converting a field of 1,000,000 rows from number to text took {figure(rows.conversion_seconds)} s (aim: 30), "
        f"and {rows.conversion_megabytes:.0f} MB more memory.\n"
    )


def chart(peer: Result, own: Result) -> str:
    """A bar for each ratio, and a tick at its aim."""
    rows = [(name, theirs / ours, aim) for name, theirs, ours, aim in ratios(peer, own)]
    left, scale = 240, 420 / max(max(ratio, aim) for _, ratio, aim in rows)
    parts = ['<text x="12" y="24" font-weight="bold">ObjectStack divided by Tenon. The tick is the aim.</text>']
    for number, (name, ratio, aim) in enumerate(rows):
        y, colour = 44 + 26 * number, "#2b6cb0" if ratio >= aim else "#c05621"
        parts += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{left}" y="{y}" width="{ratio * scale:.0f}" height="18" fill="{colour}"/>',
            f'<rect x="{left + aim * scale:.0f}" y="{y - 2}" width="2" height="22" fill="#111"/>',
            f'<text x="{left + max(ratio, aim) * scale + 8:.0f}" y="{y + 14}">{ratio:.1f}x</text>',
        ]
    size = f'width="730" height="{52 + 26 * len(rows)}"'
    body = "\n".join([f'<rect {size} fill="#fff"/>', *parts])
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">\n{body}\n</svg>\n'
