"""Merges `translation` items. Each holds one locale's texts beside its `locale`, or else a map of locales."""

import re
from collections.abc import Iterable
from typing import Any

from tenon_model.jsontext import Document

_LOCALE = re.compile(r"[a-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3}")


def by_locale(items: Iterable[Document]) -> dict[str, Document]:
    """Of two texts for one thing, the later item's is kept."""
    found: dict[str, Document] = {}
    for item in items:
        groups = {key: value for key, value in item.items() if isinstance(value, dict) and not key.startswith("_")}
        for locale, texts in ({item["locale"]: groups} if isinstance(item.get("locale"), str) else groups).items():
            if _LOCALE.fullmatch(locale):
                code = locale.replace("_", "-")
                found[code] = _merged(found.get(code), texts)
    return found


def texts_for(bundles: dict[str, Document], locale: str) -> Document:
    """The locale's own, over its language's. Another region's serve only if neither has any."""
    wanted = locale.replace("_", "-").lower()
    language = wanted.partition("-")[0]
    kin = sorted(code for code in bundles if code.partition("-")[0] == language)
    texts: Document = {}
    for code in [code for code in kin if f"{wanted}-".startswith(f"{code.lower()}-")] or reversed(kin):
        texts = _merged(texts, bundles[code])
    return texts


def _merged(lower: Any, upper: Any) -> Any:
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {key: _merged(lower.get(key), value) for key, value in upper.items()}
