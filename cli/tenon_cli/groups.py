"""Typer's groups and commands, with quicker and plainer help."""

import gc
import os
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from typer import Typer
from typer.core import TyperCommand, TyperGroup, TyperOption
from typer.models import TyperInfo


class Program(Typer):
    """The whole command line. The server's start is spared loading and building the groups of commands."""

    def __init__(self, add_groups: Callable[[Typer], None], **options: Any) -> None:
        super().__init__(**options)
        self._add_groups = add_groups
        del self.registered_groups

    @cached_property
    def registered_groups(self) -> list[TyperInfo]:  # type: ignore[override]
        self._add_groups(holder := Typer())
        return holder.registered_groups

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        _open_closed_streams()
        if sys.argv[1:2] == ["serve"]:
            self.registered_groups = []
            gc.set_threshold(500_000)  # collections would take a tenth of the start, and find next to nothing
            os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or it searches every installed package for some
        return super().__call__(*arguments, **options)


class PlainCommand(TyperCommand):
    """A command with plainer help for its parameters."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class QuickGroup(TyperGroup):
    """A command group that starts quickly.

    Typer loads pydantic to check even the defaults of a group's own flags, which would slow each command's help.
    """

    _dispatching = False

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._dispatching = bool(args) and not args[0].startswith("-")
        try:
            return super().parse_args(ctx, args)
        finally:
            self._dispatching = False

    def get_params(self, ctx: Any) -> list[Any]:
        return [] if self._dispatching else _with_bare_flags(super().get_params(ctx))


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """Typer's help would show `--yes <bool>`, as if a flag took a value."""
    for parameter in parameters:
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
    return parameters


def _open_closed_streams() -> None:
    """A launcher may close them. The next file would then get a stream's descriptor, and be read or written as it."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, stream := Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
