"""Turns each file of `cases/` into requests. A case is a name and a function that gives its outcome."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ruamel.yaml import YAML

from bench.apps import Document
from bench.differential import logic
from bench.differential.session import RefusedError, Session

Cases = Iterator[tuple[str, Callable[[], Any]]]

_VARYING = {
    "organization_id",
    "owner_id",
    "owning_business_unit_id",
    "created_at",
    "created_by",
    "updated_at",
    "updated_by",
}


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a server made of one case."""

    text: str
    """JSON, which is what is compared."""
    refusal: Any = None

    def __str__(self) -> str:
        return f"{self.text} {text(self.refusal)[:300]}" if self.refusal else self.text


def load(name: str) -> Any:
    return YAML(typ="safe").load(Path(__file__).with_name("cases") / f"{name}.yaml")


def run(session: Session, suite: str) -> dict[str, Outcome]:
    outcomes = {}
    for name, case in SUITES[suite](session, load(suite)):
        try:
            outcomes[name] = Outcome(text(case()))
        except RefusedError as refusal:
            outcomes[name] = Outcome(str(refusal), refusal.answer)
    return outcomes


def text(value: Any) -> str:
    """As in JavaScript, 1.0 is 1."""
    plain = json.loads(json.dumps(value), parse_float=lambda x: int(n) if (n := float(x)).is_integer() else n)
    return json.dumps(plain, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def _queries(session: Session, data: Document) -> Cases:
    for name in data["objects"]:
        session.save_object({"name": "text"}, name=name)  # they refer to one another
    for name, given in reversed(data["objects"].items()):
        session.save_object(given["fields"], name=name)
    for name, given in data["objects"].items():
        for row in given["rows"]:
            session.call("POST", f"/data/{name}", row)

    def ask(query: Document) -> Any:
        return session.call("POST", f"/data/{query.get('object', 'deal')}/query", query)

    def matching(where: Any) -> str:
        answer = session.call("GET", f"/data/deal?filter={quote(text(where))}")
        return "".join(sorted(record["id"] for record in answer["records"]))

    def page(given: Document | str) -> Any:
        answer = ask(given) if isinstance(given, dict) else session.call("GET", f"/data/deal?{quote(given, '=&')}")
        return "".join(record["id"] for record in answer["records"]), answer.get("total"), answer.get("hasMore")

    def records(query: Document) -> Any:
        found = _steady(ask(query)["records"])
        return found if "orderBy" in query else sorted(found, key=text)

    for key, case in ("filters", matching), ("pages", page), ("records", records):
        for given in data[key]:
            yield given if isinstance(given, str) else text(given), partial(case, given)


def _values(session: Session, data: list[Document]) -> Cases:
    def stored(saved: Callable[[], str], value: Any) -> Any:
        return _written(session, saved(), {"v": value}).get("v")

    for given in data:
        saved = cache(partial(session.save_object, {"name": "text", "v": given["field"]}))
        for value in given["values"]:
            yield f"{text(given['field'])} {text(value)}", partial(stored, saved, value)


def _formulas(session: Session, data: Document) -> Cases:
    def computed(source: str) -> Any:
        formula = {"type": "formula", "expression": {"dialect": "cel", "source": source}}
        read = {name: field for name, field in data["fields"].items() if f"record.{name}" in source}
        values = {name: value for name, value in data["record"].items() if name in read}
        return _written(session, session.save_object({"name": "text", **read, "v": formula}), values).get("v")

    for source in data["formulas"]:
        yield source, partial(computed, source)


def _rules(session: Session, data: list[Document]) -> Cases:
    def last_state(saved: Callable[[], str], fields: Document, steps: list[Document]) -> Any:
        record = _written(session, saved(), *steps)
        return {name: record.get(name) for name in fields}

    for given in data:
        rules = [{"name": f"rule_{n}", "message": "No."} | rule for n, rule in enumerate(given.get("rules", []))]
        saved = cache(partial(session.save_object, {"name": "text", **given["fields"]}, validations=rules))
        for steps in given["writes"]:
            case = partial(last_state, saved, given["fields"], steps if isinstance(steps, list) else [steps])
            yield f"{given['name']} {text(steps)}", case


def _policies(session: Session, data: Document) -> Cases:
    def guarded(policies: list[Document]) -> str:
        name = session.save_object(data["fields"])
        session.call("POST", f"/data/{name}/createMany", data["rows"])
        rights = dict.fromkeys(("allowRead", "allowCreate", "allowEdit", "allowDelete"), True)
        named = [{"name": f"policy_{n}", "object": name} | policy for n, policy in enumerate(policies)]
        held = session.save("permission", {"objects": {name: rights}, "rowLevelSecurity": named})
        sets = session.call("GET", "/data/sys_permission_set?top=1000")["records"]
        grant = {"user_id": "MEMBER_ID", "permission_set_id": next(each["id"] for each in sets if each["name"] == held)}
        session.call("POST", "/data/sys_user_permission_set", grant)
        return name

    def visible(name: str) -> str:
        return "".join(
            sorted(each["id"] for each in session.call("GET", f"/data/{name}", None, session.member)["records"])
        )

    def allowed(saved: Callable[[], str], verb: str, path: str, body: Any = None) -> Any:
        if verb == "LIST":
            return visible(saved())
        session.call(verb, f"/data/{saved()}{path}", body, session.member)
        return "allowed"

    for using in data["reads"]:
        yield using, partial(allowed, partial(guarded, [{"operation": "select", "using": using}]), "LIST", "")
    for given in data["writes"]:
        saved = cache(partial(guarded, given["policies"]))
        for request in given["requests"]:
            yield f"{given['name']} {text(request)}", partial(allowed, saved, *request)


def _written(session: Session, name: str, values: Document, *updates: Document) -> Any:
    """The record as it is read after a create and some updates."""
    path = f"/data/{name}/{session.call('POST', f'/data/{name}', values)['id']}"
    for update in updates:
        session.call("PATCH", path, update)
    return session.call("GET", path)["record"]


def _steady(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _steady(inner) for key, inner in value.items() if key not in _VARYING}
    return [_steady(inner) for inner in value] if isinstance(value, list) else value


SUITES: dict[str, Callable[[Session, Any], Cases]] = {
    "queries": _queries,
    "values": _values,
    "formulas": _formulas,
    "rules": _rules,
    "policies": _policies,
    "logic": logic.cases,
}
