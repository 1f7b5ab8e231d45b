"""Finds the links in a document that a screen would follow, and that would run as scripts."""

from collections.abc import Iterator
from typing import Any, Final

from tenon_model import links
from tenon_model.errors import Issue, ToleratedIssue
from tenon_model.items.reference_sites.walk import Steps, path_of

_FOLLOWED: Final = ("url", "Url", "URL", "href", "link", "Link", "homepage", "website")
_IMAGES: Final = ("logo", "favicon", "icon", "image", "iconUrl", "logoUrl", "imageUrl", "avatarUrl")


def script_link_issues(node: Any, steps: Steps = ()) -> Iterator[Issue]:
    if isinstance(node, list):
        for position, inner in enumerate(node):
            yield from script_link_issues(inner, (*steps, position))
    elif isinstance(node, dict):
        for key, inner in node.items():
            if isinstance(inner, str):
                if ":" in inner and _is_script(node, key, inner):
                    yield ToleratedIssue(path_of((*steps, key)), links.SCRIPT_REFUSAL, "invalid_url")
            elif isinstance(inner, dict | list):
                yield from script_link_issues(inner, (*steps, key))


def _is_script(node: dict[str, Any], key: str, text: str) -> bool:
    if key in _IMAGES or (key == "src" and "image" in str(node.get("type", "image"))):
        return links.runs_script(text, as_image=True)
    followed = key.endswith(_FOLLOWED) or key == "src" or (key == "target" and node.get("type") == "url")
    return followed and links.runs_script(text)
