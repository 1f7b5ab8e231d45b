"""One exception class for each reason, named after it: DESTRUCTIVE_CHANGE is `DestructiveChangeError`."""

from typing import Any

from tenon_model.errors import Reason, TenonError

__all__ = ["Reason", "TenonError", "error_for"]


def _class_name(reason: Reason) -> str:
    return reason.name.removesuffix("_ERROR").title().replace("_", "") + "Error"


class _PicklableError(TenonError):
    """Process pools and task queues pass exceptions on by pickling them."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason, self.message), vars(self)


_BY_REASON = {reason: type(_class_name(reason), (_PicklableError,), {"__module__": __name__}) for reason in Reason}
_BY_NAME: dict[str, type[TenonError]] = {kind.__name__: kind for kind in _BY_REASON.values()}


def error_for(reason: Reason, message: str, /, **details: Any) -> TenonError:
    error: TenonError = _BY_REASON[reason](reason, message, **details)
    return error


def __getattr__(name: str) -> type[TenonError]:
    if name not in _BY_NAME:
        raise AttributeError(f"Tenon has no error named {name!r}.")
    return _BY_NAME[name]


def __dir__() -> list[str]:
    return [*__all__, *_BY_NAME]
