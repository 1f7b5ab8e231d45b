"""Tells a link that leads somewhere from one that runs as a script in the page that follows it."""

import re
from typing import Final

SCRIPT_REFUSAL: Final = "must not be a script: use a link such as https://example.com"

_IGNORED = re.compile(r"^[\x00-\x20\s]+|[\t\n\r]")  # what a browser, or a screen before it, drops from a link
_SCRIPT = re.compile(r"(?i)(?:view-source:|jar:|feed:|blob:|filesystem:)*+(?:(?:java|vb|live)script:|(?P<data>data:))")
_INERT_DATA = re.compile(
    r"(?i)(?:(?:image|audio|video|font)/[a-z0-9.-]+|text/(?:plain|csv)|application/(?:json|pdf|octet-stream))?[;,]"
)


def runs_script(link: str, *, as_image: bool = False) -> bool:
    """A `data:` link does, unless its media type is one that no browser shows as a page. SVG is a page,
    except where the link is only ever shown `as_image`.
    """
    link = _IGNORED.sub("", link)
    if as_image and link[:11].lower() == "data:image/":
        return False
    match = _SCRIPT.match(link)
    return match is not None and not (match["data"] and _INERT_DATA.match(link, match.end()))
