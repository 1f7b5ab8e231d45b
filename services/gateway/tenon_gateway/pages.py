"""Serves the console and the admin page, from the files that the build puts in `static`."""

import base64
import hashlib
import mimetypes
import re
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import Any, Final, NamedTuple

import falcon
import msgspec

from tenon_gateway.streams import Download

STATIC: Final = Path(__file__).with_name("static")

_CHUNK_BYTES = 64 * 1024
_INLINE_SCRIPT = re.compile(rb"<!--.*?-->|<script>(.*?)</script>", re.DOTALL)
_GZIP = re.compile(r"\bgzip\b(?! *; *q=0(\.0*)? *(,|$))")
_POLICY = "default-src 'self'; object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Vary": "Accept-Encoding"}
_MISSING = (
    "Tenon is running, and its API is at /api/v1. It has no screens, because npm was missing when it was built.\n"
    "Install Node.js with npm, and then install Tenon again. In a checkout: make clean run\n"
)


class _Piece(NamedTuple):
    chunk: bytes
    content_type: str
    size: int


class Site(msgspec.Struct, dict=True):
    """A single-page application: its files, and its one page, which answers every other path under `path`."""

    path: str
    folder: Path
    policy: str
    """What its content security policy adds to the common one. `{}` stands for the hashes of its inline scripts."""
    head: bytes = b""
    """Goes at the start of the page's head."""

    def __call__(self, req: falcon.Request, resp: falcon.Response, **_: Any) -> None:
        name = req.path.removeprefix(self.path).removeprefix("/")
        resp.set_headers(_HEADERS | {"Content-Security-Policy": self._policy, "Cache-Control": "no-cache"})
        if req.method not in ("GET", "HEAD"):
            resp.status = 405
            resp.set_header("Allow", "GET, HEAD")
        elif not self._files:
            _say(resp, 404, _MISSING)
        elif name in self._files and name != "index.html":
            self._send(req, resp, name)
        elif name.startswith("assets/"):
            _say(resp, 404, "Tenon has no such file. Reload the page.\n")
        else:
            resp.content_type, resp.data = falcon.MEDIA_HTML, self._page

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(each.relative_to(self.folder).as_posix() for each in self.folder.rglob("*") if each.is_file())

    @cached_property
    def _page(self) -> bytes:
        page = (self.folder / "index.html").read_bytes() if self._files else b""
        return page.replace(b"<head>", b"<head>" + self.head, 1)

    @cached_property
    def _policy(self) -> str:
        digests = (hashlib.sha256(script).digest() for script in _INLINE_SCRIPT.findall(self._page) if script)
        hashes = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
        return f"{_POLICY}; {self.policy.format(hashes)}"

    def _send(self, req: falcon.Request, resp: falcon.Response, name: str) -> None:
        resp.content_type = mimetypes.guess_type(name)[0] or falcon.MEDIA_TEXT
        if name.startswith("assets/"):  # each has a hash in its name
            resp.set_header("Cache-Control", "public, max-age=31536000, immutable")
        if f"{name}.gz" in self._files and _GZIP.search(req.get_header("Accept-Encoding", default="")):
            name += ".gz"
            resp.set_header("Content-Encoding", "gzip")
        resp.stream = body = Download(_pieces(self.folder / name, resp.content_type))
        resp.content_length = body.size


def add_pages(app: falcon.App[Any, Any], static: Path = STATIC) -> None:
    head = b'<base href="/_console/"><script>%b</script>' % Path(__file__).with_name("console.js").read_bytes()
    allowed = (
        "script-src 'self' 'unsafe-eval' {}; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "font-src 'self' data:; media-src 'self' blob:; worker-src 'self' blob:; connect-src 'self' data: blob:"
    )
    console = Site("/_console", static / "console", allowed, head)
    for site in (console, Site("/admin", static / "admin", "img-src 'self' data:")):
        app.add_sink(site, re.compile(f"{site.path}(/|$)"))

    def front_page(req: falcon.Request, resp: falcon.Response, **_: Any) -> None:
        if console.folder.is_dir():
            resp.status, resp.location = 302, "/_console/"
        else:
            _say(resp, 200, _MISSING)

    app.add_sink(front_page, re.compile("/$"))


def _say(resp: falcon.Response, status: int, text: str) -> None:
    resp.status, resp.content_type, resp.text = status, falcon.MEDIA_TEXT, text


def _pieces(path: Path, content_type: str) -> Generator[_Piece, None, None]:
    """No file stays open while a client is waited for."""
    size = path.stat().st_size
    for start in range(0, size or 1, _CHUNK_BYTES):
        with path.open("rb") as file:
            file.seek(start)
            chunk = file.read(_CHUNK_BYTES)
        yield _Piece(chunk, content_type, size)
