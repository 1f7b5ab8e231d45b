"""Sessions in browsers: the cookie that holds a session's token, and the check that a write came from Tenon's pages."""

import re
from typing import Final
from urllib.parse import urlsplit

import falcon
import msgspec

from tenon_model.errors import Reason, TenonError

PAGES: Final = ("/_console/", "/admin")
"""Where the paths of Tenon's own pages begin."""

_NAME, _SECURE_PREFIX = "tenon_session", "__Host-"
_COOKIE = re.compile(rf"(?:^|[;,] *)({_SECURE_PREFIX})?{_NAME}=([\w-]+)(?=[;,]|$)", re.ASCII)
_SECONDS = 7 * 24 * 3600
_SIGN_IN_NAME, _SIGN_IN_SECONDS = "tenon_sign_in", 600
_SIGN_IN_COOKIE = re.compile(rf"(?:^|[;,] *)({_SECURE_PREFIX})?{_SIGN_IN_NAME}=([\w+/=]+)(?=[;,]|$)", re.ASCII)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def presumed_token(cookies: str) -> str:
    """For choosing a request's queue, before it is known whether the cookie counts."""
    return found[2] if (found := _COOKIE.search(cookies)) else ""


class SessionCookies(msgspec.Struct, frozen=True):
    """Reads and writes the session cookie of the site at `public_url`, or else at the host that a request names."""

    public_url: str | None = None

    def token(self, http: falcon.Request, *, optional: bool) -> str:
        """Empty without a cookie. A write from another origin is refused, or if `optional` is anonymous."""
        if not (token := self._get(http, _COOKIE)):
            return ""
        if http.method in ("GET", "HEAD") or self._is_own(http, http.get_header("Origin")):
            return token
        if optional:
            return ""
        raise TenonError(
            Reason.FORBIDDEN,
            f"A write that a cookie signs in must have the `Origin` of Tenon's own pages, {self._origin(http)}. "
            "If those are at another address, the operator sets OS_PUBLIC_URL. A program sends a bearer token.",
        )

    def begin(self, http: falcon.Request, token: str) -> dict[str, str]:
        return self._set(http, token, _SECONDS)

    def end(self, http: falcon.Request) -> dict[str, str]:
        return self._set(http, "", 0)

    def pending(self, http: falcon.Request) -> str:
        """What the last step of a sign-in left with this browser."""
        return self._get(http, _SIGN_IN_COOKIE)

    def keep_pending(self, http: falcon.Request, value: str) -> dict[str, str]:
        return self._set(http, value, _SIGN_IN_SECONDS, _SIGN_IN_NAME)

    def is_from_a_page(self, http: falcon.Request) -> bool:
        """Whether a script of Tenon's own pages sent the request."""
        origin, *path = re.split(r"(?<![:/])(?=/)", http.get_header("Referer", default=""), maxsplit=1)
        return any(each.startswith(PAGES) for each in path) and self._is_own(http, origin)

    def _get(self, http: falcon.Request, cookie: re.Pattern[str]) -> str:
        """Any host of the domain can set a cookie without the prefix, so under TLS only one with it counts."""
        secure, found = self._is_secure(http), cookie.findall(http.env.get("HTTP_COOKIE", ""))
        return next((value for prefix, value in found if bool(prefix) == secure), "")

    def _set(self, http: falcon.Request, value: str, seconds: int, name: str = _NAME) -> dict[str, str]:
        """Not for another site's form, which could sign its visitor in as someone else, or out."""
        if (origin := http.get_header("Origin")) and not self._is_own(http, origin):
            return {}
        prefix, secure = (_SECURE_PREFIX, "; Secure") if self._is_secure(http) else ("", "")
        return {"Set-Cookie": f"{prefix}{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}"}

    def _is_secure(self, http: falcon.Request) -> bool:
        return self._origin(http).startswith("https:")

    def _is_own(self, http: falcon.Request, origin: str | None) -> bool:
        return origin == self._origin(http)

    def _origin(self, http: falcon.Request) -> str:
        if self.public_url:
            scheme, host = urlsplit(self.public_url)[:2]
        else:  # a page of another origin can set neither of these headers
            scheme = "https" if "https" in (http.scheme, http.forwarded_scheme) else "http"
            host = http.netloc.lower()
        return f"{scheme}://{host.removesuffix(_DEFAULT_PORTS[scheme])}"
