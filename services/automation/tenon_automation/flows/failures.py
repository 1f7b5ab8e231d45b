"""How a node fails."""

from tenon_model.errors import TenonError


class NodeError(Exception):
    """A failure that a fault edge, a `try_catch` or a retry may handle. Its message may quote records' values."""

    def __init__(self, message: str, code: str = "NODE_FAILURE") -> None:
        super().__init__(message)
        self.message, self.code = message, code

    @classmethod
    def of(cls, refusal: TenonError) -> "NodeError":
        return cls(refusal.message, refusal.reason.name)


class FlowError(NodeError):
    """A fault in the flow itself, or a limit. Nothing handles it, and its message quotes no value."""

    def __init__(self, message: str, code: str = "EXECUTION_ERROR") -> None:
        super().__init__(message, code)
