"""Finds the credentials in a document, so that no read, history entry or export shows them."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias
from urllib.parse import unquote

from tenon_model import limits
from tenon_model.errors import Issue, Reason, refusal
from tenon_model.items import seed_secrets
from tenon_model.jsontext import Document
from tenon_model.keys import PACKAGE
from tenon_model.objects.values import MASK

_SECRET_ENDINGS = (
    *(
        "password",
        "passwd",
        "pwd",
        "passphrase",
        "secret",
        "token",
        "jwt",
        "authorization",
        "credential",
        "credentials",
    ),
    *("apikey", "accesskey", "accountkey", "encryptionkey", "privatekey", "secretkey", "sslkey", "signature"),
)
_SECRET_NAMES = frozenset({"pass", "key", "pfx", "sig", "cookie"})
_URL = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.:-]{0,40}://")
_SETTING = re.compile(r"(?<![\w-])([\w-]++)\s*+=(?=(\S{0,200}))")
_LOGIN = re.compile(r"[^\s:/@]++[:/][^\s@]++@")
_PLACEHOLDER = re.compile(r"(?:[A-Za-z]++ )?\$?\{\{? *+\$?[A-Za-z_][\w.]*+ *+\}\}?")
_OMIT = object()

_Where: TypeAlias = "dict[str, _Where] | None"
"""The keys to look under, where `*` stands for any. Lists are looked through. None: everywhere below."""

_REQUEST: dict[str, _Where] = dict.fromkeys(("url", "baseUrl", "headers", "secret", "signingSecret", "authentication"))
_VIEW: dict[str, _Where] = {"data": {"read": _REQUEST, "write": _REQUEST}, "sharing": {"password": None}}
_REGION: dict[str, _Where] = {}
_REGION["nodes"] = {"config": _REQUEST | dict.fromkeys(("body", "branches", "try", "catch"), _REGION)}
_PROVIDER = _REQUEST | {"transport": _REQUEST | {"env": None}}
_EXTRAS: dict[str, _Where] = {
    "webhooks": _REQUEST,
    "connectors": {"authentication": None, "webhooks": _REQUEST, "providerConfig": _PROVIDER},
    "settings": None,
}
# Elsewhere a key such as `password` or `key` names a field or a group, and masking it would break the item.
_SECRET_PATHS: Mapping[str, _Where] = {
    "datasource": None,
    "flow": _REGION,
    "view": _VIEW | {"config": _VIEW},
    "object": {"listViews": {"*": _VIEW}},
    PACKAGE: _EXTRAS | {"extras": _EXTRAS},  # as an artifact's top level, or as the ledger's record
}


def split_secrets(type_name: str, body: Document) -> tuple[Document, dict[str, Any]]:
    """The body with MASK for each secret, and the secrets by path. One that came masked is listed as MASK.

    A secret inside a URL is masked in place, and its path is the URL's plus `#password`, or `?authToken`.
    Of a seed only the masked ones are found, by column.
    """
    if type_name == "seed":
        return body, dict.fromkeys(map(seed_secrets.column_path, seed_secrets.masked_fields(body)), MASK)
    return _SecretReplacer(type_name, lambda _: MASK).replace_in(body)


def with_secrets(type_name: str, masked_body: Document, secrets: Mapping[str, Any]) -> Document:
    """Undoes `split_secrets`, or for a seed `split_cells`."""
    if type_name == "seed":
        return seed_secrets.with_cells(masked_body, secrets)
    return _SecretReplacer(type_name, secrets.__getitem__).replace_in(masked_body)[0]


def without_secrets(type_name: str, masked_body: Document) -> tuple[Document, list[str]]:
    """The body with its secrets left out, whether they were masked or not, and their paths."""
    if type_name == "seed":
        fields = seed_secrets.masked_fields(masked_body)
        return seed_secrets.without_cells(masked_body), list(map(seed_secrets.column_path, fields))
    body, secrets = _SecretReplacer(type_name, lambda _: _OMIT).replace_in(masked_body)
    return body, list(secrets)


def _is_secret(key: str, *, header: bool = False) -> bool:
    folded = key.lower().replace("_", "").replace("-", "")
    return folded in _SECRET_NAMES or folded.endswith(_SECRET_ENDINGS) or (header and folded.endswith(("key", "auth")))


def _brief(step: int | str) -> int | str:
    """A path is repeated for each value below it, so no step may be long."""
    return hashlib.sha256(step.encode()).hexdigest() if isinstance(step, str) and len(step) > 64 else step


def _labels(entries: list[Any]) -> Sequence[int | str]:
    """A secret stays with its entry when the list is reordered, if the entries have names."""
    for key in ("id", "name"):
        names = {entry[key]: None for entry in entries if isinstance(entry, dict) and isinstance(entry.get(key), str)}
        if len(names) == len(entries):
            return list(names)
    return range(len(entries))


class _SecretReplacer:
    def __init__(self, type_name: str, stand_in: Callable[[str], Any]) -> None:
        self._type_name = type_name
        self._stand_in = stand_in
        self._found: dict[str, Any] = {}

    def replace_in(self, body: Document) -> tuple[Document, dict[str, Any]]:
        if self._type_name in _SECRET_PATHS:
            body = self._value(body, "", _SECRET_PATHS[self._type_name])
        return body, self._found

    def _value(self, value: Any, path: str, where: _Where) -> Any:
        if isinstance(value, dict):
            return self._map(value, path, where)
        if isinstance(value, list):
            labelled = zip(_labels(value), value, strict=True)
            replaced = (self._value(inner, f"{path}[{_brief(label)}]", where) for label, inner in labelled)
            return [inner for inner in replaced if inner is not _OMIT]
        if where is not None or not isinstance(value, str):
            return value
        if len(value) <= limits.TEXT_LENGTH and (scheme := _URL.match(value)):
            return self._url(value, scheme.end(), path)
        # Each driver quotes its connection strings in its own way, so one with a secret is hidden whole.
        if value == MASK or self._sets_a_secret(value) or _LOGIN.match(value):
            return self._take(path, value)
        return value

    def _map(self, settings: Document, path: str, where: _Where) -> Document:
        if where is not None and "*" not in where and where.keys().isdisjoint(settings):
            return settings
        # In a list of headers or options, `{"name": "Authorization", "value": ...}` says what its value is.
        pair = path.endswith("]") and "value" in settings
        meanings = {"value": str(settings.get("name", settings.get("key"))), "key": ""} if pair else {}
        header = path.endswith("headers") or (pair and "headers[" in path)
        replaced = {}
        for key, value in settings.items():
            below = None if where is None else where.get(key, where.get("*", {}))
            at = f"{path}.{_brief(key)}" if path else key
            if below is None and _is_secret(meanings.get(key, key), header=header) and self._is_revealing(value):
                replaced[key] = self._take(at, value)
            else:
                replaced[key] = value if below == {} else self._value(value, at, below)
        return {key: value for key, value in replaced.items() if value is not _OMIT}

    def _url(self, url: str, authority: int, path: str) -> Any:
        # People leave `@`, `/` and `?` unescaped in passwords. Where that makes the parts unclear, all is hidden.
        login, at, location = url[authority:].rpartition("@")
        user, _, password = login.partition(":")
        address, question, query = location.partition("?")
        settings = [setting.partition("=") for setting in query.split("&")] if question else []
        hidden = [_is_secret(unquote(key)) and self._is_revealing(value) for key, _, value in settings]
        shown = ["".join(setting) for setting, secret in zip(settings, hidden, strict=True) if not secret]
        if "/" in password or "?" in password or self._sets_a_secret(" ".join([login, address, *shown])):
            return self._take(path, url)
        if not self._is_revealing(password) and not any(hidden):
            return url
        if self._is_revealing(password):
            password = self._take(f"{path}#password", password)
            login = user if password is _OMIT else f"{user}:{password}"
        shown, seen = [], Counter[str]()
        for (key, sign, value), secret in zip(settings, hidden, strict=True):
            seen[key] += 1
            name = key if seen[key] == 1 else f"{key}[{seen[key] - 1}]"
            if (put := self._take(f"{path}?{name}", value) if secret else value) is not _OMIT:
                shown.append(f"{key}{sign}{put}")
        return f"{url[:authority]}{login}{at if login else ''}{address}{'?' if shown else ''}{'&'.join(shown)}"

    def _sets_a_secret(self, text: str) -> bool:
        return any(
            _is_secret(setting[1]) and not self._is_placeholder(setting[2]) for setting in _SETTING.finditer(text)
        )

    def _is_revealing(self, value: Any) -> bool:
        return value not in (None, "") and not isinstance(value, bool) and not self._is_placeholder(value)

    def _is_placeholder(self, value: Any) -> bool:
        """`Bearer {token}` is logic that an export must keep. A datasource has no templates."""
        return self._type_name != "datasource" and isinstance(value, str) and bool(_PLACEHOLDER.fullmatch(value))

    def _take(self, path: str, secret: Any) -> Any:
        self._found[path] = secret
        if len(self._found) > limits.SECRETS_PER_ITEM:
            issue = Issue("", f"holds more than {limits.SECRETS_PER_ITEM:,} secrets, which is the limit", "limit")
            raise refusal(Reason.INVALID_METADATA, f"The {self._type_name} is not valid", [issue])
        return self._stand_in(path)
