"""The parts of ObjectStack's API that Tenon leaves out, so that a client is told so rather than "not found"."""

import re

from tenon_model.errors import Reason, TenonError

_FEATURES = {
    "deleting one's own account": r"auth/delete-user",
    "an active team, and listing one's own teams": r"auth/organization/(set-active-team|list-user-teams)",
    "routes of their own for sharing rules, which `/meta/sharing_rule` serves": r"sharing/rules(/.+)?",
    "generated views": r"ui/.+",
    "listing a state machine's next states": r"meta/objects?/[^/]+/state/[^/]+",
    "a book's tree": r"meta/books?/[^/]+/tree",
    "showing the SQL of a query": r"analytics/sql",
    "cloning a record": r"data/[^/]+/[^/]+/clone",
}


def explained(error: TenonError, verb: str, path: str) -> TenonError:
    """Only a request that failed anyway is looked at, so no flow or record is hidden by its name."""
    took_no_such_parameters = verb == "GET" and error.reason is Reason.INVALID_REQUEST
    if error.reason.http_status in (404, 405) or took_no_such_parameters:
        for feature, pattern in _FEATURES.items():
            if re.fullmatch(f"/api/v1/{pattern}", path):
                return TenonError(Reason.NOT_IMPLEMENTED, f"Tenon does not implement {feature}.")
    return error
