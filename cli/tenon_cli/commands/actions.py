"""`tenon actions`: run an action, or switch it off and on."""

import json
from typing import Annotated

import typer

from tenon_cli.commands.base import Run, command

actions = typer.Typer(name="actions", help="Run an app's actions, and switch them off and on.", no_args_is_help=True)

ObjectName = Annotated[str, typer.Argument(metavar="OBJECT", help="`global` for an action without an object.")]
ActionName = Annotated[str, typer.Argument(metavar="ACTION")]


@command(actions, "run")
def run_action(
    run: Run,
    object_name: ObjectName,
    name: ActionName,
    record_id: Annotated[str, typer.Argument(metavar="[RECORD]", help="The record's id.")] = "",
    params: Annotated[str, typer.Option("--params", metavar="JSON", help="Its params, as a JSON object.")] = "{}",
) -> None:
    """Run an action, and show its result."""
    from tenon_model import jsontext

    result = run.tenon.actions.run(object_name, name, record_id, params=jsontext.parse_document(params, "--params"))
    shown = "Done." if result is None else json.dumps(result, ensure_ascii=False)
    run.terminal.answer({"result": result}, shown)


@command(actions)
def enable(run: Run, object_name: ObjectName, name: ActionName) -> None:
    """Switch an action on."""
    _toggle(run, object_name, name, enabled=True)


@command(actions)
def disable(run: Run, object_name: ObjectName, name: ActionName) -> None:
    """Switch an action off, in every organization."""
    _toggle(run, object_name, name, enabled=False)


def _toggle(run: Run, object_name: str, name: str, *, enabled: bool) -> None:
    run.tenon.actions.toggle(object_name, name, enabled=enabled)
    answer = {"objectName": object_name, "name": name, "enabled": enabled}
    run.terminal.answer(answer, f"The action {name} is switched {'on' if enabled else 'off'}.")
