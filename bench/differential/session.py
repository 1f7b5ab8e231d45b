"""Calls to one server, with each answer reduced to what two servers can be expected to share."""

import itertools
from typing import Any

from bench.apps import Document
from bench.servers import Server
from bench.wire import Request

MEMBER = {"email": "member@example.com", "password": "only for this comparison", "name": "Member"}


class RefusedError(Exception):
    """A request that was refused. Its text is the outcome that is compared, such as `400` or `not saved`."""

    def __init__(self, outcome: str, answer: Any) -> None:
        super().__init__(outcome)
        self.answer = answer


class Session:
    """The operator and a plain member of one server. Cases write the member's id as `MEMBER_ID`."""

    def __init__(self, server: Server) -> None:
        self._server, self._numbers = server, itertools.count()
        self._ids: dict[str, str] = {}
        self._ids["OPERATOR_ID"] = self.call("GET", "/auth/get-session")["user"]["id"]
        user = self.call("POST", "/auth/admin/create-user", MEMBER | {"mustChangePassword": False})["user"]
        self._ids["MEMBER_ID"] = user["id"]
        self.member = self.call("POST", "/auth/sign-in/email", {key: MEMBER[key] for key in ("email", "password")})[
            "token"
        ]

    def call(self, verb: str, path: str, body: Any = None, token: str = "") -> Any:
        status, answer = self.ask(verb, path, body, token)
        if status >= 300:
            raise RefusedError(str(status), answer)
        return answer

    def ask(self, verb: str, path: str, body: Any = None, token: str = "") -> tuple[int, Any]:
        """The status and the answer, whatever they are."""
        with self._server.connect(token) as connection:
            status, answer = connection.ask(Request(verb, path, _replaced(body, self._ids)))
        return status, _replaced(answer, {value: name for name, value in self._ids.items()})

    def save(self, kind: str, item: Document) -> str:
        """Under a new name, unless the item has one."""
        name: str = item.get("name") or f"case_{next(self._numbers)}"
        try:
            self.call("PUT", f"/meta/{kind}/{name}", {"name": name, "label": name} | item)
        except RefusedError as refusal:
            raise RefusedError("not saved", refusal.answer) from None
        return name

    def save_object(self, fields: Document, **more: Any) -> str:
        """A field may be given as its type alone."""
        whole = {
            name: {"label": name} | ({"type": given} if isinstance(given, str) else given)
            for name, given in fields.items()
        }
        for given in whole.values():
            if "options" in given:
                given["options"] = [
                    {"value": each, "label": each} if isinstance(each, str) else each for each in given["options"]
                ]
        return self.save("object", {"sharingModel": "public_read_write", "fields": whole} | more)


def _replaced(value: Any, texts: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(inner, texts) for key, inner in value.items()}
    if isinstance(value, list):
        return [_replaced(inner, texts) for inner in value]
    return texts.get(value, value) if isinstance(value, str) else value
