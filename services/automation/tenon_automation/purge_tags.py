"""How a row lists the tables and fields whose values it holds, so that a purge finds it by a search for text."""

from typing import Final

ANY: Final = "*"


def table_tag(table_id: int | str) -> str:
    return f"({table_id})"


def field_tag(table_id: int, field_id: int | str) -> str:
    return f"({table_id}.{field_id})"


def author_tag(user_id: str) -> str:
    """For a notification that holds this user's name."""
    return f"(by {user_id})"
