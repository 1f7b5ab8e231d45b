"""Names what Tenon stores and serves, but does not execute or apply."""

from collections.abc import Iterator

import msgspec

from tenon_model.errors import TenonError, quoted
from tenon_model.items import sharing_rules
from tenon_model.items.actions import kind_of
from tenon_model.items.datasets import dataset_of
from tenon_model.items.endpoints import idle_endpoint
from tenon_model.items.flows import idle_nodes
from tenon_model.items.hooks import NO_BODY, lacks_body
from tenon_model.items.schema_keys.review import idle_keys
from tenon_model.jsontext import Document
from tenon_model.packages import webhooks
from tenon_model.packages.bundles import Bundle

_NO_CONNECTION = "Tenon does not connect to datasources"
_BY_TYPE = {
    "datasource": f"{_NO_CONNECTION}.",
    "tool": "Tenon does not run tools.",
    "skill": "Tenon does not run skills.",
    "agent": "Tenon does not run agents.",
}


class NotRun(msgspec.Struct, frozen=True):
    """Something that Tenon stores but does not run, and why."""

    type: str
    """An item type; or `artifact` or `manifest`, and then the name is one of its keys."""
    name: str
    reason: str


def not_run(bundle: Bundle) -> list[NotRun]:
    found = [entry for item in bundle.items for entry in item_not_run(item.type, item.name, item.body)]
    if bundle.manifest.get("defaultDatasource") not in (None, "default"):
        reason = f"{_NO_CONNECTION}. An object that names none is stored in Tenon's own database."
        found.append(NotRun("manifest", "defaultDatasource", reason))
    if bundle.manifest.get("navigationContributions"):
        found.append(NotRun("manifest", "navigationContributions", "Tenon does not add them to the apps' navigation."))
    found += (NotRun("artifact", webhooks.KEY, reason) for reason in webhooks.idle_webhooks(bundle.extras))
    found += (
        NotRun("artifact", sharing_rules.KEY, f"The rule {quoted(body.get('name'))} grants nothing: {errors[0]}.")
        for body, errors in sharing_rules.in_extras(bundle.extras)
        if errors
    )
    return found + [
        NotRun("artifact", key, "Tenon keeps this key and does not act on it.")
        for key in bundle.extras
        if key not in (webhooks.KEY, sharing_rules.KEY)
    ]


def item_not_run(type_name: str, name: str, body: Document) -> list[NotRun]:
    """For a body that passed `inspect_item`."""
    return [NotRun(type_name, name, reason) for reason in _reasons(type_name, body)]


def _reasons(type_name: str, body: Document) -> Iterator[str]:
    if type_name in _BY_TYPE:
        yield _BY_TYPE[type_name]
    elif type_name == "object" and body.get("datasource") not in (None, "default"):
        yield f"{_NO_CONNECTION}, so this object on {quoted(body['datasource'])} has a definition and no records."
    elif type_name == "seed" and body["object"].startswith("sys_"):
        yield f"A seed for the platform's object {quoted(body['object'])} is not loaded."
    elif type_name == "object_extension" and body["extend"].startswith("sys_"):
        yield f"An extension of the platform's object {quoted(body['extend'])} adds nothing to it."
    elif type_name == "hook" and lacks_body(body):
        yield f"{NO_BODY}, so this hook must be switched off."
    elif type_name == "api":
        yield from idle_endpoint(body)
    elif (type_name == "job" or (type_name == "action" and kind_of(body) == "script")) and body.get("body") is None:
        yield "It has no `body`, and Tenon runs no handler from a runtime module."
    elif type_name == "flow":
        yield from (f"A run that reaches its node {quoted(node)} fails: {cause}." for node, cause in idle_nodes(body))
    elif type_name == "dataset":
        yield from _dataset_reasons(body)
    elif type_name == "permission":
        yield from _permission_reasons(body)
    yield from idle_keys(type_name, body)


def _dataset_reasons(body: Document) -> Iterator[str]:
    try:
        dataset_of(body)
    except TenonError as error:
        yield error.message


def _permission_reasons(body: Document) -> Iterator[str]:
    objects = body.get("objects", {})
    named = [*objects, *body.get("fields", ()), *(policy["object"] for policy in body.get("rowLevelSecurity", ()))]
    for name in dict.fromkeys(key.partition(".")[0] for key in named if key.startswith("sys_")):
        yield f"Its permissions on the platform's object {quoted(name)} do nothing."
