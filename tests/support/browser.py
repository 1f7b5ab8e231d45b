"""A person at a real Chromium, which reaches only the Tenon under test."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import PATIENCE_SECONDS
from tests.support.stack import OPERATOR, PASSWORD

_FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Chromium was not found. On Debian: apt-get install chromium")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


class Visitor:
    """One browser profile. `problems` has each uncaught error, each breach of the page's policy and each 5xx."""

    def __init__(self, browser, deployment, **options):
        self.site = deployment.url.removesuffix("/api/v1")
        self.context = browser.new_context(base_url=self.site, **options)
        self.context.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.page = self.context.new_page()
        self.problems, self.refusals = [], []
        self.page.on("pageerror", lambda error: self.problems.append(error.message))
        self.page.on("console", self._note_message)
        self.page.on("response", self._note_response)

    def sign_in(self, email=OPERATOR, password=PASSWORD):
        """Without the form."""
        assert self.context.request.post("/api/v1/auth/sign-in/email", data={"email": email, "password": password}).ok
        return self

    def _note_message(self, message):
        if "Content Security Policy" in message.text:
            self.problems.append(message.text)

    def _note_response(self, response):
        if response.status >= 400:
            line = f"{response.status} {response.request.method} {response.url.removeprefix(self.site)}"
            (self.problems if response.status >= 500 else self.refusals).append(line)
