"""The page tokens of lists that are ordered by the time of creation and then by id, the newest first."""

import re

from tenon_model.errors import Reason, TenonError


def after(created_at: int, row_id: str) -> str:
    return f"{created_at}-{row_id}"


def parse(token: str, id_prefix: str) -> tuple[int, str] | None:
    """The time and the id of the last row of the page before. None for the first page."""
    if not token:
        return None
    if not (parts := re.fullmatch(rf"([0-9]{{1,15}})-({id_prefix}_[0-9a-f-]{{36}})", token)):
        raise TenonError(Reason.INVALID_REQUEST, "That is no page token. Give the one of the page before.")
    return int(parts[1]), parts[2]
