"""Finds the credentials in a datasource, so that no read, history entry or export shows them."""

import re
from typing import Any
from urllib.parse import unquote

from tenon_model.jsontext import Document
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
_SETTING = re.compile(r"(?<![\w-])([\w-]++)\s*+=")
_LOGIN = re.compile(r"[^\s:/@]++[:/][^\s@]++@")
_OMIT = object()


def split_secrets(type_name: str, body: Document) -> tuple[Document, dict[str, Any]]:
    """The body with MASK for each secret, and the secrets by path. One that came masked is listed as MASK.

    A secret inside a URL is masked in place, and its path is the URL's plus `#password`, or `?authToken`.
    """
    return _Sieve(masking=True).sift(type_name, body)


def without_secrets(type_name: str, masked_body: Document) -> tuple[Document, list[str]]:
    """The body with its secrets left out, whether they were masked or not, and their paths."""
    body, secrets = _Sieve(masking=False).sift(type_name, masked_body)
    return body, list(secrets)


def _is_secret(key: str) -> bool:
    folded = key.lower().replace("_", "").replace("-", "")
    return folded in _SECRET_NAMES or folded.endswith(_SECRET_ENDINGS)


def _sets_a_secret(text: str) -> bool:
    return any(_is_secret(setting[1]) for setting in _SETTING.finditer(text))


class _Sieve:
    def __init__(self, *, masking: bool) -> None:
        self._masking = masking
        self._found: dict[str, Any] = {}

    def sift(self, type_name: str, body: Document) -> tuple[Document, dict[str, Any]]:
        return (self._value(body, "") if type_name == "datasource" else body), self._found

    def _value(self, value: Any, path: str) -> Any:
        if isinstance(value, dict):
            return self._map(value, path)
        if isinstance(value, list):
            sifted = (self._value(inner, f"{path}[{index}]") for index, inner in enumerate(value))
            return [inner for inner in sifted if inner is not _OMIT]
        if not isinstance(value, str):
            return value
        if scheme := _URL.match(value):
            return self._url(value, scheme.end(), path)
        # Each driver quotes its connection strings in its own way, so one with a secret is hidden whole.
        if value == MASK or _sets_a_secret(value) or _LOGIN.match(value):
            return self._take(path, value)
        return value

    def _map(self, settings: Document, path: str) -> Document:
        # In a list of headers or options, `{"name": "Authorization", "value": ...}` says what its value is.
        pair = path.endswith("]") and "value" in settings
        meanings = {"value": str(settings.get("name", settings.get("key"))), "key": ""} if pair else {}
        sifted = {}
        for key, value in settings.items():
            secret = _is_secret(meanings.get(key, key)) and value not in (None, "") and not isinstance(value, bool)
            at = f"{path}.{key}" if path else key
            sifted[key] = self._take(at, value) if secret else self._value(value, at)
        return {key: value for key, value in sifted.items() if value is not _OMIT}

    def _url(self, url: str, authority: int, path: str) -> Any:
        # People leave `@`, `/` and `?` unescaped in passwords. Where that makes the parts unclear, all is hidden.
        login, at, location = url[authority:].rpartition("@")
        user, _, password = login.partition(":")
        address, question, query = location.partition("?")
        settings = [setting.partition("=") for setting in query.split("&")] if question else []
        hidden = [bool(value) and _is_secret(unquote(key)) for key, _, value in settings]
        shown = ["".join(setting) for setting, secret in zip(settings, hidden, strict=True) if not secret]
        if "/" in password or "?" in password or _sets_a_secret(" ".join([login, address, *shown])):
            return self._take(path, url)
        if not password and not any(hidden):
            return url
        if password:
            self._take(f"{path}#password", password)
            login = f"{user}:{MASK}" if self._masking else user
        for (key, _, value), secret in zip(settings, hidden, strict=True):
            if secret:
                self._take(f"{path}?{key}", value)
        if self._masking:
            pairs = zip(settings, hidden, strict=True)
            shown = [f"{setting[0]}={MASK}" if secret else "".join(setting) for setting, secret in pairs]
        return f"{url[:authority]}{login}{at if login else ''}{address}{'?' if shown else ''}{'&'.join(shown)}"

    def _take(self, path: str, secret: Any) -> Any:
        self._found[path] = secret
        return MASK if self._masking else _OMIT
