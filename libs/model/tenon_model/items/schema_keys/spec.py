"""The terms in which the tables of keys are written."""

from collections.abc import Callable, Collection, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any, Final, TypeAlias

import msgspec

from tenon_model.errors import quoted

ANY_NAME: Final = "*"
"""In a table, stands for every key of a map whose keys the author chooses."""

Keys: TypeAlias = Mapping[str, "KeySpec"]
Check: TypeAlias = Callable[[Any], str | None]


class Effect(Enum):
    """What Tenon does with a key."""

    ENFORCED = auto()
    DISPLAY = auto()
    """It is served for clients to show."""
    NOT_RUN = auto()
    """It grants or starts something that Tenon does not have, so a plan names it."""
    REFUSED = auto()
    """It is a restriction that Tenon cannot enforce."""


class Limits(Enum):
    """What a restriction narrows, and so what closes where a stored one cannot be followed."""

    VALUES = auto()
    """It guards no access, so nothing closes."""
    WRITES = auto()
    ACCESS = auto()


class KeySpec(msgspec.Struct, frozen=True, eq=False, dict=True):
    """One key of a schema, and what becomes of it."""

    effect: Effect
    reason: str = ""
    """Why it does nothing on the server, for the plan; or why it is refused, with the remedy."""
    limits: Limits | None = None
    """None unless it is a restriction."""
    keys: Keys = msgspec.field(default_factory=dict)
    """Those of its value, or of each element of a list."""
    values: Mapping[str, str] = msgspec.field(default_factory=dict)
    """The values of an enum, each with the reason why it does nothing, if so."""
    neutral: Any = False
    """The value that asks for nothing. ObjectStack's compiler writes these out."""
    check: Check | None = None
    """Says what is wrong with a value that no shape checks."""
    types: Collection[str] | None = None
    """The types of field or rule on which it has its effect, if not all."""
    aliases: Collection[str] = ()
    """What authors also call it. Such a key is refused as a misspelling is."""
    closed: bool = False
    """Whether every key in it could only be meant as a restriction, so that an unknown one is refused."""

    @cached_property
    def takes_any(self) -> bool:
        """Whether no value gives cause for a remark."""
        return not (self.check or self.reason or self.keys or any(self.values.values()) or self.types is not None)


def enforced(**more: Any) -> KeySpec:
    return KeySpec(Effect.ENFORCED, **more)


def restriction(limits: Limits = Limits.VALUES, aliases: str = "", **more: Any) -> KeySpec:
    return KeySpec(Effect.ENFORCED, limits=limits, aliases=aliases.split(), **more)


def refused(reason: str, limits: Limits = Limits.VALUES, aliases: str = "", **more: Any) -> KeySpec:
    return KeySpec(Effect.REFUSED, reason, limits, aliases=aliases.split(), **more)


def display(names: str = "", /, **inner: KeySpec) -> KeySpec:
    return KeySpec(Effect.DISPLAY, keys=shown(names) | inner)


def shown(names: str) -> dict[str, KeySpec]:
    return dict.fromkeys(names.split(), KeySpec(Effect.DISPLAY))


def form_hint(names: str = "", /, **more: Any) -> KeySpec:
    """For display, in ObjectStack too, but easily taken for a restriction."""
    reason = "such a key only guides a client's forms. A validation rule or a permission binds the API too"
    return KeySpec(Effect.DISPLAY, reason, keys=shown(names), **more)


def not_run(reason: str, names: str = "", /, neutral: Any = False, **inner: KeySpec) -> KeySpec:
    keys = dict.fromkeys(names.split(), KeySpec(Effect.NOT_RUN, reason)) | inner
    return KeySpec(Effect.NOT_RUN, reason, keys=keys, neutral=neutral)


def enum(names: str, **not_applied: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "") | not_applied


def is_flag(value: Any) -> str | None:
    return None if isinstance(value, bool) else "must be true or false"


def is_map(value: Any) -> str | None:
    return None if isinstance(value, dict) else "must be an object"


def is_one_of(values: Collection[str]) -> Check:
    def check(value: Any) -> str | None:
        known = isinstance(value, str) and value in values
        return None if known else f"{quoted(value)} is not known. Use one of {', '.join(values)}"

    return check


RETIRED: Final = not_run("ObjectStack has retired it")
ITEM: Final[Keys] = {
    # A lock binds those who install the item, and these types cannot be changed there at all.
    "protection": restriction(
        keys={"lock": enforced(values=enum("none no-overlay no-delete full")), **shown("reason docsUrl")}
    ),
}
