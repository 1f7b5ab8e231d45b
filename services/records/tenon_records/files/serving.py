"""What a download tells a browser, so that no file runs as a page, a script or a style sheet."""

import re
from urllib.parse import quote

from tenon_model.errors import Reason, TenonError
from tenon_model.files import UNKNOWN_TYPE

_SHOWN = re.compile(r"image/(png|jpeg|gif|webp|avif|bmp|apng|x-icon)|(audio|video)/[a-z0-9.-]+")
_NAMED = re.compile(
    r"image/svg\+xml|image/[a-z0-9.-]+|text/(plain|csv|markdown)|application/(pdf|json|zip|msword)"
    r"|application/vnd\.(ms-|openxmlformats-officedocument\.|oasis\.opendocument\.)[a-z0-9.-]+"
)
"""Types that keep their name but are saved, not shown. An SVG shows only in an `img`, where it runs no script."""
_RANGE = re.compile(r"(?i)bytes=([0-9]{0,18})-([0-9]{0,18})")


def served_type(stated: str) -> str:
    return stated if _SHOWN.fullmatch(stated) or _NAMED.fullmatch(stated) else UNKNOWN_TYPE


def disposition(name: str, stated: str) -> str:
    """By RFC 6266: the name in UTF-8, and for older clients in ASCII."""
    plain = re.sub(r"[^A-Za-z0-9 ._()+,@-]", "_", name)
    kind = "inline" if _SHOWN.fullmatch(stated) else "attachment"
    return f"{kind}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"


def byte_range(header: str, size: int) -> range | None:
    """None for the whole file, which HTTP allows as the answer to several ranges or a malformed one."""
    if not (match := _RANGE.fullmatch(header.strip())) or not any(match.groups()) or not size:
        return None
    first, last = (int(part) if part else None for part in match.groups())
    if first is None:
        wanted = range(max(size - (last or 0), 0), size)
    elif last is not None and last < first:
        return None
    else:
        wanted = range(first, size if last is None else min(last + 1, size))
    if not wanted:
        message = f"The file has {size:,} bytes, and the range holds none of them."
        raise TenonError(Reason.RANGE_NOT_SATISFIABLE, message, size=size)
    return wanted
