import pytest

from tests.identity.conftest import time  # noqa: F401
from tests.support.receivers import MailServer
from tests.support.sign_in import Inbox, mail_settings


@pytest.fixture
def inbox():
    with MailServer() as server:
        yield Inbox(server)


@pytest.fixture
def mailing(start_stack, database_url, inbox):
    return start_stack(database_url=database_url, posture="isolated", **mail_settings(inbox.server))
