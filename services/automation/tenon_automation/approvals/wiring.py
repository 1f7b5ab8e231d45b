"""Assembles approvals."""

import grpc

from tenon_automation.approvals.decisions import Decisions
from tenon_automation.approvals.escalations import Escalations
from tenon_automation.approvals.holds import RELEASE_TIMER, RecordHolds
from tenon_automation.approvals.lifecycle import ESCALATION_TIMER, Lifecycle
from tenon_automation.approvals.nodes import ApprovalNodes
from tenon_automation.approvals.rows import RequestRows
from tenon_automation.approvals.upkeep import Upkeep
from tenon_automation.flows.engine import Engine
from tenon_automation.members import Directory
from tenon_automation.notifications.inbox import Inboxes
from tenon_automation.record_reads import RecordReader
from tenon_automation.timers import TimerQueue
from tenon_rpc.acting import ActingSigner


class Approvals:
    """The parts of approvals. Building it registers their nodes and their timers."""

    def __init__(
        self, engine: Engine, timers: TimerQueue, inboxes: Inboxes, channel: grpc.Channel, signer: ActingSigner
    ) -> None:
        store, self.directory, self.reader = engine.store, Directory(channel), RecordReader(channel)
        self.rows = RequestRows(store.cipher)
        self.lifecycle = Lifecycle(engine, self.rows, inboxes)
        self.holds = RecordHolds(engine, self.rows, channel, signer)
        self.decisions = Decisions(self.lifecycle, self.rows)
        self.upkeep = Upkeep(store, self.rows, self.lifecycle)
        engine.types |= ApprovalNodes(store, self.rows, self.lifecycle, self.holds, self.directory, self.reader).types
        timers.register(RELEASE_TIMER, self.holds.on_timer)
        timers.register(ESCALATION_TIMER, Escalations(store, self.rows, self.lifecycle, self.directory).on_timer)
