"""What the names in a query stand for: an object's fields, its formulas, and paths through its lookups."""

from collections.abc import Callable
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import msgspec

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.expressions import compiled
from tenon_model.objects.fields import Field
from tenon_model.objects.variables import Actor
from tenon_model.structs import replace
from tenon_records.access.rules import Purpose
from tenon_store.sql.comparisons import Term
from tenon_store.sql.formulas import formula_term
from tenon_store.sql.fragments import FALSE
from tenon_store.sql.lookups import Lookup, Path

if TYPE_CHECKING:
    from tenon_records.access.accessors import ObjectAccessor


class TermContext(msgspec.Struct):
    """What all the terms of one request, or of one summary, share."""

    open: Callable[[str], "ObjectAccessor | None"]
    actor: Actor
    for_logic: bool = False
    """Whether lookups also lead to objects that the API does not serve."""
    lookups: int = 0
    """How many have been followed."""
    reads_actor: bool = False
    """Whether a formula has read the clock or the caller."""


Fallback = Callable[["ObjectAccessor", Field, bool], Term]
"""Gives the term for a formula that the database cannot compute. The flag says that a lookup led to it."""


class Terms:
    """The terms of one object, as one caller may use them in a query."""

    def __init__(self, accessor: "ObjectAccessor", context: TermContext, fallback: Fallback | None = None) -> None:
        self.accessor, self._context, self._fallback = accessor, context, fallback
        self.dialect = accessor.access.reader.dialect

    def term(self, name: str, refusal: Reason = Reason.INVALID_FILTER) -> Term:
        return self.single(name, refusal).value(self.dialect)

    def single(self, name: str, refusal: Reason) -> Path:
        """A path that gives each record one value, to sort, group or aggregate."""
        if not (path := self.path(name, refusal)).is_single:
            message = f"{quoted(name)} leads through a list of lookups, and so has several values. Only filter on it."
            raise TenonError(refusal, message, object=self.accessor.name, field=name[:200])
        return path

    def path(self, name: str, refusal: Reason = Reason.INVALID_FILTER) -> Path:
        if "." not in name:
            return Path((), self._own(self.accessor, name, refusal, followed=False))
        *links, last = name.split(".", limits.LOOKUP_DEPTH + 1)
        self._context.lookups += len(links)
        if len(links) > limits.LOOKUP_DEPTH or self._context.lookups > limits.QUERY_LOOKUPS:
            message = (
                f"With {quoted(name)} the query follows more than {limits.LOOKUP_DEPTH} lookups in a row, or "
                f"{limits.QUERY_LOOKUPS} in all, which is the limit."
            )
            raise TenonError(refusal, message)
        accessor, lookups = self.accessor, []
        for link in links:
            lookup, accessor = self._follow(accessor, link, refusal)
            lookups.append(lookup)
        return Path(tuple(lookups), replace(self._own(accessor, last, refusal, followed=True), name=name))

    def _follow(self, accessor: "ObjectAccessor", name: str, refusal: Reason) -> tuple[Lookup, "ObjectAccessor"]:
        field = accessor.readable_field(name)
        if (target := self._context.open(field.reference) if field.reference else None) is None:
            message = (
                f"{quoted(name)} points to {quoted(field.reference)}, whose records a query cannot reach. Test its id."
                if field.reference
                else f"{quoted(name)} is a {field.type} field, and only a lookup leads to other fields. "
                "An operator begins with `$`."
            )
            raise TenonError(refusal, message, object=accessor.name, field=name)
        access, is_open = target.access, self._context.for_logic or target.object.is_served
        if is_open and "afterFind" in target.hooks.by_event and access.allows("read"):
            message = (
                f"{quoted(target.name)} has an afterFind hook, which must see each record that is read, so no path "
                f"may lead there. Query it first, and test {quoted(name)} for the ids."
            )
            raise TenonError(refusal, message, object=accessor.name, field=name)
        reachable = access.beside_key(access.scope(Purpose.READ)) if is_open else FALSE
        return Lookup(accessor.value(name), target.source, reachable, target.name == accessor.name), target

    def _own(self, accessor: "ObjectAccessor", name: str, refusal: Reason, *, followed: bool) -> Term:
        if not (field := accessor.readable_field(name)).formula:
            return accessor.value(name)
        definition, context = accessor.object.definition, self._context

        def evaluate(source: str) -> Any:
            context.reads_actor = True
            return compiled(source).evaluate(context.actor.variables(definition), context.actor.now, context.actor.zone)

        def zone() -> tzinfo:
            context.reads_actor = True
            return context.actor.zone

        if term := formula_term(self.dialect, field, definition.fields, accessor.value, evaluate, zone):
            return term
        if self._fallback is None:
            raise TenonError(refusal, f"The database cannot compute the formula {quoted(name)}.")
        return self._fallback(accessor, field, followed)
