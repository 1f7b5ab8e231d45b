"""How a call to the outside fails."""


class OutboundError(Exception):
    """A call that did not succeed. The message quotes no URL and no header's value, which may be confidential."""

    def __init__(self, message: str, *, permanent: bool) -> None:
        super().__init__(message)
        self.message = message
        self.permanent = permanent
        """Whether the same call would fail again, so that a retry is of no use."""


class AddressRefusedError(OutboundError):
    """`OS_OUTBOUND` does not allow the address. Nothing was sent to it."""

    def __init__(self, message: str) -> None:
        super().__init__(message, permanent=True)
