"""The `notify` node."""

import re
from urllib.parse import quote

import msgspec
from sqlalchemy.engine import Connection

from tenon_automation.deliveries import outbox
from tenon_automation.flows import templates
from tenon_automation.flows.failures import FlowError, NodeError
from tenon_automation.flows.steps import Done, NodeType, Step
from tenon_automation.members import Directory, names_in
from tenon_automation.notifications import email_templates, inbox
from tenon_automation.notifications.email_templates import Wording
from tenon_automation.notifications.inbox import Content, Inboxes
from tenon_automation.notifications.mail import NO_MAIL, QueuedMail
from tenon_automation.notifications.quotes import Quotes
from tenon_automation.notifications.recipients import find_recipients
from tenon_automation.record_reads import RecordReader
from tenon_model import limits
from tenon_model.errors import TenonError, counted, quoted
from tenon_store.cipher import Cipher

_SEVERITIES = "info", "warning", "critical"
_TOPIC = re.compile(r"[^\x00-\x1f]{1,200}")
_LINK = re.compile(r"(?:https?://|/(?![/\\]))[^\x00-\x20\x7f]*", re.IGNORECASE)


class NotifyNode:
    """The executor of `notify` nodes. The inbox entries and the mails commit with the step, so exactly once."""

    def __init__(
        self, inboxes: Inboxes, directory: Directory, reader: RecordReader, cipher: Cipher, site: str | None
    ) -> None:
        """`site` is the address for links in mail, or None if no mail is sent."""
        self._inboxes, self._directory, self._reader = inboxes, directory, reader
        self._cipher, self._site = cipher, site
        self.types = {"notify": NodeType("Notify", "io", self._execute)}

    def _execute(self, step: Step) -> Done:
        config, quotes, warnings = step.config, Quotes(step), list[str]()
        topic, severity = config.get("topic") or "notify", config.get("severity") or "info"
        if not _TOPIC.fullmatch(topic) or severity not in _SEVERITIES:
            raise FlowError(f"Its `topic` must be a short name, and its `severity` one of: {', '.join(_SEVERITIES)}.")
        wording, link = _wording(step, quotes), _link(step, quotes)
        if link and not _LINK.fullmatch(link):
            link, warnings = "", ["Its `actionUrl` is left out, as it is neither a path nor an http or https URL."]
        if sum(len(each.encode()) for each in (*wording, link) if each) > limits.NOTIFICATION_BYTES:
            raise email_templates.too_long()
        user_ids, unknown = find_recipients(step, self._directory, self._reader)
        if unknown:
            warnings.append(f"No member of the organization was found for {counted(unknown, 'recipient')}.")
        channels = set(names_in(config.get("channels")) or ["inbox"])
        idle = channels - ({"inbox", "email"} if self._site else {"inbox"})
        warnings += (NO_MAIL if each == "email" else f"Tenon has no channel {quoted(each)}." for each in sorted(idle))
        listed, mailed = (user_ids if each in channels - idle else [] for each in ("inbox", "email"))
        notification_id, content = inbox.new_id(), Content(wording.title, wording.body, link, severity)

        def write(tx: Connection) -> None:
            self._inboxes.deliver(
                tx,
                step.run.organization_id,
                listed,
                topic,
                content,
                notification_id=notification_id,
                subjects=quotes.subjects,
                purge_tags=quotes.purge_tags,
            )
            if mailed:
                self._enqueue_mail(tx, step, mailed, topic, self._with_link(wording, link), quotes)

        counts = {"delivered": len(listed), "enqueued": len(mailed), "failed": unknown + len(idle) * len(user_ids)}
        return Done({"notificationId": notification_id} | counts, warnings=warnings, write=write)

    def _with_link(self, wording: Wording, link: str) -> Wording:
        """A path means something only inside the console, so its mail leads to the site."""
        address = f"{self._site}/" if link.startswith("/") else link
        return wording._replace(body=f"{wording.body}\n\n{address}".strip() or wording.title)

    def _enqueue_mail(
        self, tx: Connection, step: Step, user_ids: list[str], topic: str, wording: Wording, quotes: Quotes
    ) -> None:
        organization_id, subjects, tags = step.run.organization_id, quotes.subjects, quotes.purge_tags
        for user_id in user_ids:
            payload = self._cipher.seal(msgspec.json.encode(QueuedMail(user_id, *wording, subjects)).decode())
            if user_id == user_ids[0]:
                try:
                    outbox.check_room(tx, organization_id, len(payload) * len(user_ids))
                except TenonError as error:
                    raise NodeError.of(error) from None
            outbox.enqueue(
                tx,
                organization_id,
                outbox.Kind.MAIL,
                source=step.flow.name,
                event=topic,
                payload=payload,
                table_ids=tags,
            )


def _wording(step: Step, quotes: Quotes) -> Wording:
    config = step.config
    if config.get("template"):
        quotes.add_template(given := (config.get("payload") or {}) | (config.get("templateData") or {}))
        definitions = step.progress.definitions
        wording = email_templates.render(definitions, config["template"], step.flow.package_id, step.render(given))
    else:
        quotes.add_template([title := step.required("title"), message := config.get("message")])
        wording = Wording(step.text(title), step.text(message))
    if not wording.title.strip():
        raise NodeError("Its title has no value.")
    return wording


def _link(step: Step, quotes: Quotes) -> str:
    config, usual = step.config, ""
    if (name := step.text(config.get("sourceObject"))) and (record_id := step.text(config.get("sourceId"))):
        quotes.add_record(name, record_id)
        usual = f"/{name}/{quote(record_id, safe='')}"
    quotes.add_template(template := config.get("actionUrl") or "")
    start, _, rest = templates.fill_url(template, step.variables)
    return start + rest or usual
