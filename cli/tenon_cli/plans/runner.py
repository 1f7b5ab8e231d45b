"""Shows a plan, gets consent where it is needed, and applies exactly that plan."""

from dataclasses import dataclass

from tenon_cli.plans.proposals import PlannedWrite, Write, propose, require_current
from tenon_cli.plans.showing import report, show_plan
from tenon_cli.terminal import Terminal
from tenon_client import Options


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanRunner:
    """Plans a write, shows the plan, asks for consent and applies it."""

    terminal: Terminal
    server: str
    dry_run: bool = False
    yes: bool = False
    force: bool = False
    message: str = ""

    def run(self, write: Write, saved: PlannedWrite | None = None) -> PlannedWrite:
        terminal = self.terminal
        with terminal.working("Planning"):
            proposal = saved or propose(write, force=self.force)
            if saved:
                require_current(write, saved)
        revision = proposal.receipt.plan.revision
        if proposal.is_empty:
            show_plan(terminal, proposal)  # its warnings
            terminal.answer(report(proposal), (f"No changes. {self.server} is at revision {revision}.", "green"))
            return proposal
        terminal.say((f"Planned on {self.server}, at revision {revision}.", "dim"))
        terminal.say()
        show_plan(terminal, proposal)
        if self.dry_run:
            terminal.answer(report(proposal))
            return proposal

        asks = bool(proposal.dangers()) and not self.yes
        if asks:
            terminal.require_consent("The change is destructive", plan=report(proposal))
        with terminal.working("Applying"):
            if asks:
                require_current(write, proposal)
            receipt = write(Options(if_revision=revision, force=proposal.force, message=self.message))
        terminal.answer(report(proposal, receipt), (f"Applied as revision {receipt.plan.revision}.", "green"))
        return proposal
