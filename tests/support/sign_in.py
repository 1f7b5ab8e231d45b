"""What a person has beside a password: a mailbox, an authenticator app and a browser."""

import base64
import hmac
import re
from urllib.parse import parse_qs, urlsplit

import httpx

from tenon_model import clock
from tests.support.processes import eventually
from tests.support.stack import PASSWORD, ok

SITE = "http://tenon"


def mail_settings(server):
    return {"OS_SMTP_URL": server.url, "OS_EMAIL_FROM": "tenon@example.com", "OS_PUBLIC_URL": SITE}


class Inbox:
    def __init__(self, server, site=SITE):
        self.server, self.site, self._read = server, site, set()

    def to(self, address):
        return [each.get_content() for each in self.server.messages if each["To"] == address]

    def token(self, address, page):
        """That of the next link to the page."""

        def unread():
            found = re.findall(rf"{self.site}/admin/{page}#(\w+)", "".join(self.to(address)))
            return [each for each in found if each not in self._read]

        eventually(unread, 20)
        self._read.add(token := unread()[0])
        return token


def code_of(uri, steps=0):
    """RFC 6238, written apart from Tenon's."""
    key = base64.b32decode(parse_qs(urlsplit(uri).query)["secret"][0])
    mac = hmac.digest(key, (clock.now() // 30_000 + steps).to_bytes(8), "sha1")
    return f"{(int.from_bytes(mac[mac[-1] & 15 :][:4]) & 0x7FFFFFFF) % 10**6:06}"


def enrolled(user, password=PASSWORD):
    """The address for the app, and the backup codes. The present code is used up."""
    made = ok(user.post("/auth/two-factor/enable", {"password": password}))
    ok(user.post("/auth/two-factor/verify-totp", {"code": code_of(made["totpURI"])}))
    return made["totpURI"], made["backupCodes"]


def browser(stack):
    """It keeps cookies, and reaches both Tenon and servers on loopback."""
    return httpx.Client(mounts={SITE: stack.http._transport}, base_url=f"{SITE}/api/v1", trust_env=False)
