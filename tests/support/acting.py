"""Calls as the automation service makes them."""

from tenon_model.chains import LogicStep
from tenon_rpc.acting import ActingSigner

IN_A_FLOW = (LogicStep("flow", "tested"),)


def acting(stack, organization_id, user_id="", *, system=False, chain=IN_A_FLOW, secret=None, **claims):
    """A client with an acting credential."""
    signer = ActingSigner(secret or stack.node.settings.acting_secret)
    [(_, header)] = signer.metadata(organization_id, user_id=user_id, system=system, chain=chain, **claims)
    return stack.client(header.removeprefix("Bearer "))
