"""Membership roles, and what each may do to the others."""

from enum import StrEnum, auto

from tenon_model.errors import Reason, TenonError, quoted


class Role(StrEnum):
    """A member's role in an organization."""

    OWNER = auto()
    ADMIN = auto()
    DELEGATED_ADMIN = auto()
    """A member who may invite members."""
    MEMBER = auto()

    @classmethod
    def named(cls, name: str) -> "Role":
        try:
            return cls(name)
        except ValueError:
            message = f"There is no role {quoted(name)}. The roles are: {', '.join(cls)}."
            raise TenonError(Reason.VALIDATION_ERROR, message) from None

    @property
    def administers(self) -> bool:
        return self in (Role.OWNER, Role.ADMIN)

    @property
    def position(self) -> str:
        return f"org_{self}" if self.administers else "org_member"

    @property
    def manages(self) -> tuple["Role", ...]:
        """The roles that this one may give and take away."""
        if self is Role.OWNER:
            return tuple(Role)
        return (Role.ADMIN, Role.DELEGATED_ADMIN, Role.MEMBER) if self is Role.ADMIN else ()

    @property
    def invites(self) -> tuple["Role", ...]:
        return (Role.MEMBER,) if self is Role.DELEGATED_ADMIN else self.manages
