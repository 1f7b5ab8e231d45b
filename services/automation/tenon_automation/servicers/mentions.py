"""MentionService."""

import uuid
from urllib.parse import quote

import msgspec

from tenon.automation.v1 import mentions_pb2 as pb
from tenon_automation.definitions import DefinitionSource
from tenon_automation.notifications.inbox import Content, Inboxes
from tenon_automation.notifications.subjects import Subject
from tenon_automation.purge_tags import author_tag, table_tag
from tenon_automation.record_reads import outlines
from tenon_automation.store import Store
from tenon_rpc.call import Call
from tenon_store.locks import lock

TOPIC = "collab.mention"


class MentionServicer(msgspec.Struct, frozen=True):
    """The handlers of MentionService."""

    store: Store
    inboxes: Inboxes
    definitions: DefinitionSource

    def notify_mentioned(self, request: pb.NotifyMentionedRequest, _call: Call) -> pb.NotifyMentionedResponse:
        definitions, name, organization_id = self.definitions.current(), request.object, request.organization_id
        if (layout := definitions.layout(name)) and (outline := definitions.derived(outlines).get(name)):
            title = f"{request.author_name or 'Someone'} mentioned you"
            link = f"/{name}/{quote(request.record_id, safe='')}"
            content, key = Content(title, f"In a comment on a record of {outline.label}.", link), request.comment_key
            recipients = {_notification_id(organization_id, key, each): each for each in request.user_ids}
            with self.store.write(organization_id) as tx:
                lock(tx, f"mentions {organization_id}")
                for notification_id in recipients.keys() - self.inboxes.existing(tx, list(recipients)):
                    self.inboxes.deliver(
                        tx,
                        organization_id,
                        [recipients[notification_id]],
                        TOPIC,
                        content,
                        notification_id=notification_id,
                        subjects=[Subject(name, layout.table_id, request.record_id)],
                        purge_tags=table_tag(layout.table_id) + author_tag(request.author_id),
                    )
        return pb.NotifyMentionedResponse()

    def delete_mentions(self, request: pb.DeleteMentionsRequest, _call: Call) -> pb.DeleteMentionsResponse:
        self.inboxes.delete_tagged([author_tag(each) for each in request.author_ids])
        return pb.DeleteMentionsResponse()


def _notification_id(*parts: str) -> str:
    return f"ntf_{uuid.uuid5(uuid.NAMESPACE_OID, ' '.join(parts))}"
