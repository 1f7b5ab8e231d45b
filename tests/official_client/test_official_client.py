import json
import re
import subprocess
from pathlib import Path

from tests.support.npm import install_packages
from tests.support.processes import Deployment
from tests.support.receivers import MailServer, Receiver
from tests.support.sign_in import Inbox, code_of
from tests.support.stack import OPERATOR, PASSWORD

HERE = Path(__file__).parent


def test_objectstacks_own_client_works_and_the_docs_list_what_is_not_served(tmp_path):
    install_packages(HERE)
    settings = {
        "OS_TENANCY_POSTURE": "isolated",
        "OS_PLATFORM_OWNER_EMAIL": OPERATOR,
        "OS_PLATFORM_OWNER_PASSWORD": PASSWORD,
    }
    with MailServer() as mail, Receiver() as outside:
        inbox = Inbox(mail, "")
        discovery = dict.fromkeys(("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri"), outside.url)
        outside.answers = {
            "/.well-known/openid-configuration": (200, {}, json.dumps(discovery).encode()),
            "/mailbox": lambda asked: (200, {}, inbox.token(*asked.path.partition("?")[2].split("&")).encode()),
            "/mailbox/code": lambda asked: (200, {}, code_of(asked.path.partition("?")[2]).encode()),
        }
        settings |= {"OS_SMTP_URL": mail.url, "OS_EMAIL_FROM": "tenon@example.com", "OS_OUTBOUND": "127.0.0.1"}
        settings["OS_OIDC_PROVIDERS"] = json.dumps([{"id": "corp", "issuer": outside.url, "clientId": "tenon"}])
        with Deployment(tmp_path, forked=True, **settings) as deployment:
            site = deployment.url.removesuffix("/api/v1")
            command = ["node", HERE / "drive.mjs", site, OPERATOR, PASSWORD, f"{outside.url}/mailbox"]
            driven = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert driven.returncode == 0, driven.stderr

    report = json.loads(driven.stdout)
    assert {name: answer for name, answer in report["others"].items() if not answer.startswith("501 Tenon ")} == {}
    page = (HERE.parents[1] / "docs" / "differences.md").read_text().partition("## Methods that are not served")[2]
    listed = {
        f"{row[0]}.{name}"
        for row in (re.findall(r"`([\w.]+)`", line) for line in page.splitlines() if line.startswith("| `"))
        for name in row[1:]
    }
    assert listed == report["others"].keys()
