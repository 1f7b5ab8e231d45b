"""A value that is unique across organizations tells each of them what the others hold, so it takes consent."""

from tenon_metadata.ledger.entries import Entry
from tenon_metadata.writing.edit import Edit
from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError, counted
from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS


def confirmation(text: str) -> bool | set[str]:
    given = jsontext.parse(text, "`confirmGlobalUniques`") if text else None
    if isinstance(given, list) and all(isinstance(each, str) for each in given):
        return set(given)
    if given is None or isinstance(given, bool):
        return bool(given)
    raise TenonError(Reason.INVALID_REQUEST, "`confirmGlobalUniques` must be true, or a list of the rules' ids.")


def unconfirmed_refusal(edit: Edit, confirmed: bool | set[str]) -> TenonError | None:
    """A rule that is live already needs no confirmation, so an upgrade asks only about its new ones."""
    if confirmed is True:
        return None
    pending: dict[str, Document] = {}
    for key, new in edit.changes.items():
        if new and key.type in OBJECT_PARTS and (rules := _rules(new)):
            live = (_rules(old) for old in edit.ledger.holders(key.type, key.name).values())
            known = set(confirmed or ()).union(*live)
            pending |= {rule_id: rule for rule_id, rule in rules.items() if rule_id not in known}
    if pending:
        message = (
            f"This install has {counted(len(pending), 'rule')} of uniqueness across all organizations, such as "
            f"{next(iter(pending))}. One organization's value would be refused to the others. If that is meant, "
            "send `confirmGlobalUniques`: true, or the ids under `findings`."
        )
        findings = [{"id": rule_id, **rule} for rule_id, rule in pending.items()][: limits.LISTED_ISSUES]
        return TenonError(Reason.UNIQUE_SCOPE_CONFIRMATION_REQUIRED, message, findings=findings)
    return None


def _rules(entry: Entry) -> dict[str, Document]:
    body, name = entry.base.document(), entry.key.name
    fields = [("field", [field], each) for field, each in (body.get("fields") or {}).items()]
    indexes = [("index", each["fields"], each) for each in body.get("indexes") or ()]
    return {
        f"{name}:{kind}:{'+'.join(columns)}": {"object": name, "kind": kind, "columns": columns}
        for kind, columns, each in fields + indexes
        if each.get("unique") == "global"
    }
