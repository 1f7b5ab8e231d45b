"""The SMTP client, against aiosmtpd on loopback."""

import pytest

from tenon_outbound.errors import OutboundError
from tenon_outbound.mail import Mail, Mailer, check_safe_to_log_in
from tenon_outbound.policy import address_of
from tenon_server.settings import Settings
from tests.support import certificates
from tests.support.receivers import MailServer, server_context

MAIL = Mail("mail_1", "ann@example.com", "Hello", "Text")


def mailer(url, sender="Tenon, Inc. <tenon@example.com>"):
    settings = Settings.read({"OS_SMTP_URL": url, "OS_EMAIL_FROM": sender})
    return Mailer(settings.smtp_url, settings.email_from)


def failure(url, mail=MAIL):
    with pytest.raises(OutboundError) as caught:
        mailer(url).send(mail)
    return caught.value


@pytest.fixture
def server():
    with MailServer(auth_require_tls=False) as server:
        yield server


def test_a_mail_arrives_whole_and_under_one_id_each_time(server):
    mail = Mail("mail_1", "zoë@bücher.example", "Grüße " * 30 + "李", "Zoë\n.\nend\n", "<p>Zoë</p>", "bob@example.com")
    mailer(server.url).send(mail)
    mailer(server.url, "Zoë <tenon@example.com>").send(mail)
    first, second = server.messages
    assert server.envelopes[0].rcpt_tos == ["zoë@xn--bcher-kva.example"]
    assert (first["subject"], first["reply-to"]) == (mail.subject, "bob@example.com")
    assert [each["from"].addresses[0].display_name for each in (first, second)] == ["Tenon, Inc.", "Zoë"]
    assert first["message-id"] == second["message-id"] == "<mail_1@example.com>"
    assert first.get_body(["plain"]).get_content().splitlines() == ["Zoë", ".", "end"]
    assert first.get_body(["html"]).get_content().strip() == "<p>Zoë</p>"


def test_users_text_stays_text(server):
    for subject in ("Hi\r\nBcc: eve@example.com", "=?utf-8?q?Hi=0D=0ABcc:_eve@example.com?="):
        mailer(server.url).send(Mail("1", "ann@example.com", subject, ""))
        assert (server.messages[-1]["subject"], server.messages[-1]["bcc"]) == (subject.replace("\r\n", " "), None)
    for to in ("ann@example.com, eve@example.com", "ann@example.com>\r\nRCPT TO:<eve@example.com", "ann", ""):
        assert failure(server.url, Mail("1", to, "", "")).permanent
    assert [each.rcpt_tos for each in server.envelopes] == [["ann@example.com"]] * 2


def test_a_failure_says_whether_a_retry_could_help():
    with MailServer(enable_SMTPUTF8=False, auth_require_tls=False) as server:
        assert failure(server.url, Mail("1", "zoë@example.com", "", "")).permanent
        assert failure(server.url.replace("//", "//me:wrong@")).permanent
        for reply, permanent in (("450 Later", False), ("550 No such user", True)):
            server.replies[MAIL.to] = reply
            assert failure(server.url).permanent is permanent
    assert server.envelopes == []


@pytest.mark.parametrize(("scheme", "option"), [("smtp", "tls_context"), ("smtps", "ssl_context")])
def test_the_password_goes_only_to_a_server_that_proved_itself(trusted, tmp_path, scheme, option):
    login = f"{scheme}://me%40example.com:p%C3%A4ss@127.0.0.1"
    without = ["PLAIN"] if scheme == "smtps" else []
    with MailServer(
        auth_require_tls=False, auth_exclude_mechanism=without, **{option: server_context(trusted)}
    ) as good:
        mailer(f"{login}:{good.port}").send(MAIL)
    with MailServer(**{option: server_context(certificates.issue(tmp_path / "unknown"))}) as unknown:
        assert "certificate" in failure(f"{login}:{unknown.port}").message
    assert (good.logins, len(good.envelopes)) == ([("me@example.com", "päss", True)], 1)
    assert (unknown.logins, unknown.envelopes) == ([], [])


def test_a_password_is_sent_in_the_clear_only_on_loopback(server):
    mailer(server.url.replace("//", "//me:secret@")).send(MAIL)
    assert server.logins == [("me", "secret", False)]
    check_safe_to_log_in(address_of("10.0.0.1"), encrypted=True)
    with pytest.raises(OutboundError, match="STARTTLS"):
        check_safe_to_log_in(address_of("10.0.0.1"), encrypted=False)
