"""All that the commands print and ask. Whatever text passes through here stays text."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeAlias

import typer

from tenon_model.clock import instant_text
from tenon_model.errors import Reason, TenonError

Part: TypeAlias = str | tuple[str, str]
"""Text, or text with a style: a colour's name, `bold` or `dim`."""

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""What moves the cursor, starts an escape sequence, reorders a line or cannot be encoded."""


@dataclass(frozen=True, slots=True)
class Terminal:
    """A command's output and prompts, as text or as JSON."""

    as_json: bool = False
    """Standard output then holds JSON alone, and nothing is asked."""

    def say(self, *parts: Part) -> None:
        """One line of the result."""
        if not self.as_json:
            _echo(parts, err=False)

    def note(self, *parts: Part, also_with_json: bool = False) -> None:
        """One line beside the result, on standard error."""
        if also_with_json or not self.as_json:
            _echo(parts, err=True)

    def answer(self, value: Any, *parts: Part, compact: bool = False) -> None:
        """The result as JSON, and the line that people get in its place."""
        if self.as_json:
            import msgspec

            plain = msgspec.to_builtins(value, builtin_types=[datetime])
            typer.echo(json.dumps(plain, indent=None if compact else 2, default=instant_text))
        elif parts:
            self.say(*parts)

    def table(self, value: Any, headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
        from rich.cells import cell_len

        self.answer(value)
        lines = [[escaped(shown(cell)) for cell in row] for row in rows]
        if not lines:
            self.note(empty)
            return
        lines.insert(0, [escaped(heading.upper()) for heading in headings])
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        for number, line in enumerate(lines):
            padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
            self.say(("  ".join(padded).rstrip(), "" if number else "bold"))

    def require_consent(self, danger: str, **details: Any) -> None:
        if self.as_json or not sys.stdin.isatty():
            message = f"{danger}, and there is no one to ask. To go ahead, add --yes."
            raise TenonError(Reason.DESTRUCTIVE_CHANGE, message, **details)
        if not typer.confirm(f"{escaped(danger)}. Go ahead?", err=True):
            self.note("Nothing was changed.")
            raise typer.Exit(1)

    @contextmanager
    def working(self, text: str) -> Iterator[Callable[[str], None]]:
        """Shows a spinner and the time taken, to someone who is watching. The function replaces the text."""
        if self.as_json or not sys.stderr.isatty():
            yield lambda _text: None
            return
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
            task = progress.add_task(escaped(text), total=None)
            yield lambda later: progress.update(task, description=escaped(later))

    @contextmanager
    def progress(self, text: str, total: int | None = None) -> Iterator[Callable[..., None]]:
        """Shows a bar to someone who is watching. The function is told how much is done, and any new total."""
        if self.as_json or not sys.stderr.isatty():
            yield lambda _done, _total=None: None
            return
        from rich.console import Console
        from rich.progress import Progress, TextColumn

        columns = TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:]
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escaped(text), total=total)
            yield lambda done, total=None: bar.update(task, completed=done, total=total)


def read_secret(prompt: str, *, twice: bool = False) -> str:
    """Never from an argument, which other users of the machine can see."""
    if sys.stdin.isatty():
        return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=twice, err=True))
    from tenon_model import jsontext, limits

    if secret := jsontext.decode(sys.stdin.buffer.readline(limits.TEXT_LENGTH), "Standard input").rstrip("\r\n"):
        return secret
    raise TenonError(Reason.INVALID_REQUEST, f"{prompt}: standard input has no line for it.")


def escaped(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shown(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M:%S}"
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _echo(parts: Sequence[Part], *, err: bool) -> None:
    line = "".join(escaped(part) if isinstance(part, str) else _styled(*part) for part in parts)
    typer.echo(
        line, err=err, color=False if os.environ.get("NO_COLOR") else bool(os.environ.get("FORCE_COLOR")) or None
    )


def _styled(text: str, style: str) -> str:
    if style in ("bold", "dim"):
        return typer.style(escaped(text), bold=style == "bold" or None, dim=style == "dim" or None)
    return typer.style(escaped(text), fg=style) if style else escaped(text)


class OutageNotice:
    """A watch's `on_outage`. It speaks once for each outage, however often the watch retries."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._told = terminal, False

    def __call__(self, error: TenonError) -> None:
        if not self._told:
            self._terminal.note(("waiting: ", "yellow"), error.message)
        self._told = True

    def reset(self) -> None:
        """Once the watch has delivered again."""
        self._told = False
