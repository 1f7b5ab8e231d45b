"""Ends work that goes through many rows once nobody waits for it."""

import time

from tenon_model.admission import context, interpreter
from tenon_model.errors import Reason, TenonError


def check_deadline() -> None:
    """Raises if the call's deadline has passed, or its client has gone. Long work pauses here too."""
    interpreter.give_way()
    if time.monotonic() >= context.effective_deadline():
        raise past_deadline()


def past_deadline() -> TenonError:
    return TenonError(Reason.SERVICE_UNAVAILABLE, "The call ran past its deadline. What it had begun was not stored.")
