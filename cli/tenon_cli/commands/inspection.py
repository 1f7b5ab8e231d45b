"""Reading the environment: get, query and graph."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tenon_cli.commands.base import InPackage, Limit, Run, command, natural

if TYPE_CHECKING:
    from tenon_model.jsontext import Document

app = typer.Typer(rich_help_panel="Look around")


def _complete_type(incomplete: str) -> list[str]:
    from tenon_model.items.types import ALL_TYPES

    names = ("packages", "retired", *(kind.plural for kind in ALL_TYPES.values()))
    return [name for name in names if name.startswith(incomplete)]


@command(app)
def get(
    run: Run,
    what: Annotated[
        str,
        typer.Argument(
            metavar="TYPE", help="packages, retired, or an item type such as objects.", autocompletion=_complete_type
        ),
    ],
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Show this one in full.")] = None,
    package: InPackage = "",
    revision: Annotated[int | None, typer.Option(callback=natural, help="Show the named item as it was then.")] = None,
) -> None:
    """List packages, items or retired storage, or show one."""
    if revision is not None and (name is None or what in ("package", "packages", "retired")):
        raise typer.BadParameter("--revision is for one item, as in `tenon get object crm_lead --revision 7`.")
    if what in ("package", "packages"):
        _packages(run, name or package)
    elif what == "retired":
        found = [
            each
            for each in run.tenon.packages.retired()
            if name in (None, each.object) and package in ("", each.package_id)
        ]
        rows = ((each.object, each.field or "(all)", each.rows, each.revision, each.package_id) for each in found)
        run.terminal.table(found, ("object", "field", "rows", "retired by", "package"), rows, "Nothing is retired.")
    elif name:
        item = run.tenon.items.get(what, name, package=package, revision=revision).item
        _show(run, item, item)
    else:
        items = run.tenon.items.all(what, package=package)
        lines = ((each.get("name") or each.get("extend"), each.get("_packageId"), each.get("label")) for each in items)
        run.terminal.table(items, ("name", "package", "label"), lines, "There are none.")


@command(app)
def query(
    run: Run,
    object_name: Annotated[str, typer.Argument(metavar="OBJECT")],
    where: Annotated[str | None, typer.Option(metavar="JSON", help="""Such as '{"score": {"$gte": 7}}'.""")] = None,
    fields: Annotated[str, typer.Option(metavar="A,B", help="By default all but the system's.")] = "",
    sort: Annotated[str, typer.Option(metavar="A,-B", help="A minus sorts descending.")] = "",
    limit: Limit = 50,
) -> None:
    """List an object's records."""
    from tenon_model import jsontext, limits
    from tenon_model.objects.system_fields import SYSTEM_FIELDS

    chosen = [name.strip() for name in fields.split(",") if name.strip()]
    found = run.tenon.records.query(
        object_name,
        jsontext.parse_document(where, "--where") if where else None,
        fields=chosen,
        sort=sort,
        page_size=min(limit + 1, limits.PAGE_SIZE) if limit else limits.PAGE_SIZE,
    )
    with run.terminal.working(f"Reading {object_name}"):
        records = list(islice(found, limit or None))
    columns = chosen or [
        *dict.fromkeys(key for record in records[:1] for key in record if key == "id" or key not in SYSTEM_FIELDS)
    ]
    run.terminal.table(
        records, columns, ([record.get(key) for key in columns] for record in records), "There are none."
    )
    if next(found, None):
        run.terminal.note((f"There are more than {limit}. --limit 0 shows all.", "dim"))


@command(app)
def graph(
    run: Run,
    what: Annotated[Literal["packages", "objects"], typer.Argument(metavar="packages|objects")] = "packages",
    package: InPackage = "",
    mermaid: Annotated[bool, typer.Option("--mermaid", help="As a Mermaid flowchart.")] = False,
) -> None:
    """Draw packages with their dependencies, or objects with their lookups."""
    from tenon_cli import graphs

    if package:
        run.tenon.packages.get(package)
    if what == "packages":
        drawn = graphs.of_packages(run.tenon.packages.all(), package)
    else:
        drawn = graphs.of_objects(run.tenon.items.all("object"), package)
    run.terminal.answer(drawn)
    for line in graphs.as_mermaid(drawn) if mermaid else graphs.as_tree(drawn):
        run.terminal.say(*line)
    if not drawn.nodes:
        run.terminal.note(f"There are no {what}.")


def _packages(run: Run, package_id: str) -> None:
    if package_id:
        one = run.tenon.packages.get(package_id)
        _show(run, one, one.manifest)
        return
    found = run.tenon.packages.all()
    rows = (
        (
            *(each.manifest[key] for key in ("id", "version", "name")),
            "installed" if each.managed else "authored",
            "enabled" if each.enabled else "disabled",
        )
        for each in found
    )
    run.terminal.table(found, ("package", "version", "name", "kind", "status"), rows, "There are no packages.")


def _show(run: Run, value: Any, document: "Document") -> None:
    from tenon_cli.source import yamltext

    run.terminal.answer(value)
    for line in () if run.terminal.as_json else yamltext.dump(document).removesuffix("\n").split("\n"):
        run.terminal.say(line)
