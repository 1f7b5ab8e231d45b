"""The commands that call a running Tenon, in the order of the help."""

from typer import Typer

from tenon_cli.commands import (
    access,
    account,
    actions,
    administration,
    approvals,
    authoring,
    events,
    exports,  # noqa: F401  # it adds its command to the `data` group
    files,
    hierarchy,
    history,
    imports,  # noqa: F401  # it adds its commands to the `data` group
    inspection,
    jobs,
    leaving,  # noqa: F401  # it adds its commands to the `orgs` group
    packages,
    people,
    runs,
    sharing,
    sign_in,
    webhooks,
)
from tenon_cli.commands.data import data as data_group
from tenon_cli.groups import QuickGroup


def add_to(app: Typer) -> None:
    for area in (authoring, packages, inspection, history, events, account, sharing):
        app.add_typer(area.app)
    for chores in (
        people.users,
        people.orgs,
        hierarchy.teams,
        hierarchy.units,
        sharing.shares,
        access.grants,
        access.keys,
        administration.service_accounts,
        administration.audit,
    ):
        app.add_typer(chores, cls=QuickGroup, rich_help_panel="People and access")
    for own in (sign_in.account, sign_in.two_factor):
        app.add_typer(own, cls=QuickGroup, rich_help_panel="Your account")
    app.add_typer(actions.actions, cls=QuickGroup, rich_help_panel="Records")
    app.add_typer(files.files, cls=QuickGroup, rich_help_panel="Records")
    app.add_typer(data_group, cls=QuickGroup, rich_help_panel="Records")
    app.add_typer(jobs.jobs, cls=QuickGroup, rich_help_panel="Records")
    app.add_typer(runs.runs, cls=QuickGroup, rich_help_panel="Records")
    for personal in (approvals.approvals, approvals.inbox):
        app.add_typer(personal, cls=QuickGroup, rich_help_panel="Records")
    for outgoing in (webhooks.webhooks, webhooks.deliveries):
        app.add_typer(outgoing, cls=QuickGroup, rich_help_panel="Records")
