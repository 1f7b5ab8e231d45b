"""A change that shows values which were hidden with their source needs force, as one that loses values does."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenon.metadata.v1.writes_pb2 import Advisory
from tenon.registry.v1.registry_pb2 import CheckResponse
from tenon_metadata.writing.edit import Edit, RefusedError
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS


@contextmanager
def refusing_exposures(edit: Edit, verdict: CheckResponse) -> Iterator[None]:
    """Around the change of the tables, so that one refusal lists everything that force would allow."""
    issues = [] if edit.force else [_issue(each) for each in verdict.advisories if each.code == "exposed_values"]
    try:
        yield
    except TenonError as error:
        if error.reason is Reason.DESTRUCTIVE_CHANGE and issues:
            error.details["issues"] = [*error.details.get("issues", ()), *issues]
        raise
    if issues:
        refusal = TenonError(Reason.DESTRUCTIVE_CHANGE, issues[0]["message"], issues=issues)
        names = {issue["object"] for issue in issues}
        culprits = (key for key in edit.changes if key.type in OBJECT_PARTS and key.name in names)
        raise RefusedError(refusal, dict.fromkeys(culprits, refusal))


def _issue(advisory: Advisory) -> Document:
    field = advisory.path.removeprefix("fields.")
    message = f"{quoted(f'{advisory.name}.{field}')} {advisory.message}. If they may, use force."
    return {"code": advisory.code, "object": advisory.name, "field": field, "message": message}
