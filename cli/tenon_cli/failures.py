"""How any command fails: with a message or a JSON error, and an exit code."""

import errno
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import Any, Final, NoReturn

import typer

from tenon_cli.groups import QuickGroup
from tenon_cli.terminal import Terminal
from tenon_model.errors import BootError, Reason, TenonError

REFUSED: Final = 1
MISUSED: Final = 2
HAS_CHANGES: Final = 3
UNAVAILABLE: Final = 4


class ReportingGroup(QuickGroup):
    """A command only raises."""

    def invoke(self, ctx: Any) -> Any:
        terminal = Terminal("--json" in ctx.args)  # known even where the other arguments cannot be parsed
        try:
            return super().invoke(ctx)
        except TenonError as error:
            status = UNAVAILABLE if error.reason is Reason.SERVICE_UNAVAILABLE else REFUSED
            _fail(terminal, status, error.reason.name, error.message, error.details)
        except BootError as error:
            _fail(terminal, REFUSED, "BOOT_FAILED", str(error), {})
        except OSError as error:
            if error.errno == errno.EPIPE:  # the reader has gone, as `head` does
                raise
            _fail(
                terminal,
                REFUSED,
                "FILE_ERROR",
                f"{error.filename}: {error.strerror}." if error.filename else str(error),
                {},
            )
        except UnicodeEncodeError:
            _fail(
                terminal, MISUSED, "USAGE", "An argument is not UTF-8 text, or the terminal's locale is not UTF-8.", {}
            )
        except typer.TyperException as error:
            if not terminal.as_json:
                raise
            _fail(terminal, MISUSED, "USAGE", error.format_message(), {})


def show_issues(terminal: Terminal, issues: Iterable[Mapping[str, Any]], *, warnings: bool = False) -> None:
    """One that has a `file` comes in the form that editors link."""
    for issue in issues:
        subject = issue.get("path") or ("" if "object" in issue else issue.get("field"))
        text = f"{subject}: {issue['message']}" if subject else issue["message"]
        if records := sample_records(issue):
            text += f" (such as {records})"
        label = ("warning: ", "yellow") if warnings else ("error: ", "red")
        if "file" in issue:
            terminal.note((f"{issue['file']}:{issue['line']}: ", "bold"), label, text)
        else:
            terminal.note(label if warnings else "  ", text)


def sample_records(issue: Mapping[str, Any]) -> str:
    """The ids that an issue lists, by organization."""
    ids: dict[str | None, list[str]] = {}
    for record_id, organization in zip_longest(issue.get("recordIds", ()), issue.get("organizationIds", ())):
        ids.setdefault(organization, []).append(record_id)
    return "; ".join(", ".join(ids[each]) + (f" in organization {each}" if each else "") for each in ids)


def _fail(terminal: Terminal, status: int, code: str, message: str, details: Mapping[str, Any]) -> NoReturn:
    terminal.answer({"error": {"code": code, "message": message, "details": details}})
    issues = details.get("issues", [])
    show_issues(terminal, details.get("warnings", []), warnings=True)
    show_issues(terminal, (issue for issue in issues if "file" in issue))
    terminal.note(("error: ", "red"), message)
    unplaced = [issue for issue in issues if "file" not in issue]
    if len(issues) > 1:
        show_issues(terminal, unplaced)
    elif unplaced and (records := sample_records(unplaced[0])):  # the message has said the rest
        terminal.note(f"  Among the records: {records}")
    if code == Reason.FLOW_FAILED.name and "runId" in details:
        terminal.note(("hint: ", "cyan"), f"`tenon runs show {details['runId']}` lists its steps.")
    raise typer.Exit(status)
