"""A group of commands that gets out of their way quickly."""

from typing import Any

from typer.core import TyperGroup


class QuickGroup(TyperGroup):
    """Typer loads pydantic to check even the defaults of a group's own flags, which would slow each command's help."""

    _dispatching = False

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._dispatching = bool(args) and not args[0].startswith("-")
        try:
            return super().parse_args(ctx, args)
        finally:
            self._dispatching = False

    def get_params(self, ctx: Any) -> list[Any]:
        return [] if self._dispatching else super().get_params(ctx)
