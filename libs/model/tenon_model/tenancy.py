"""How an environment keeps its organizations apart."""

from enum import StrEnum
from typing import Final

DEFAULT_ORGANIZATION_ID: Final = "org_default"
"""The one organization of an environment whose posture is `single`."""


class Posture(StrEnum):
    """The tenancy mode of an environment."""

    SINGLE = "single"
    """One organization, and no wall."""
    GROUP = "group"
    """A caller sees the rows of every organization they belong to."""
    ISOLATED = "isolated"
    """A caller sees the rows of their active organization."""

    @property
    def walled(self) -> bool:
        return self is not Posture.SINGLE
