"""MentionService."""

from dataclasses import dataclass
from urllib.parse import quote

from tenon.automation.v1 import mentions_pb2 as pb
from tenon_automation.definitions import DefinitionSource
from tenon_automation.flows.rows import table_mention
from tenon_automation.notifications.inbox import Content, Inboxes
from tenon_automation.notifications.subjects import Subject
from tenon_automation.record_reads import outlines
from tenon_automation.store import Store
from tenon_rpc.call import Call

TOPIC = "collab.mention"


@dataclass(frozen=True, slots=True)
class MentionServicer:
    """The handlers of MentionService."""

    store: Store
    inboxes: Inboxes
    definitions: DefinitionSource

    def notify_mentioned(self, request: pb.NotifyMentionedRequest, _call: Call) -> pb.NotifyMentionedResponse:
        definitions, name, organization_id = self.definitions.current(), request.object, request.organization_id
        if (layout := definitions.layout(name)) and (outline := definitions.derived(outlines).get(name)):
            title = f"{request.author_name or 'Someone'} mentioned you"
            link = f"/{name}/{quote(request.record_id, safe='')}"
            with self.store.write(organization_id) as tx:
                self.inboxes.deliver(
                    tx,
                    organization_id,
                    set(request.user_ids),
                    TOPIC,
                    Content(title, f"In a comment on a record of {outline.label}.", link),
                    subjects=[Subject(name, layout.table_id, request.record_id)],
                    mentions=table_mention(layout.table_id),
                )
        return pb.NotifyMentionedResponse()
