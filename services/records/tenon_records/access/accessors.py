"""An object's fields as one caller reads them: the terms to select, and the records that rows become."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from tenon_model import jsontext, limits
from tenon_model.caching import cached
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.expressions import compiled
from tenon_model.filter_tokens import FilterTokens, tokens_in
from tenon_model.jsontext import Document
from tenon_model.objects.fields import Field
from tenon_model.objects.variables import Actor, formula_values, formulas_for
from tenon_model.structs import replace
from tenon_records.access.rules import ObjectAccess, Purpose
from tenon_records.access.terms import TermContext, Terms
from tenon_store.sql.aggregates import EVERY_ROW, NUMBER, aggregated, can_aggregate, can_link, link_name
from tenon_store.sql.comparisons import Term
from tenon_store.sql.filters import Filters
from tenon_store.sql.fragments import Sql, all_of, joined, sql
from tenon_store.tables.encoding import reader

_NULL_NUMBER = Sql("CAST(NULL AS NUMERIC)")


class ObjectAccessor:
    """An object's fields and rows, as one caller may read them."""

    def __init__(
        self,
        access: ObjectAccess,
        access_to: Callable[[str], ObjectAccess | None],
        tokens: FilterTokens,
        actor: Actor,
        depth: int = 0,
    ) -> None:
        """`depth` counts the summaries that this accessor is read inside."""
        self.access, self.object, self.name = access, access.object, access.name
        self.hooks = access.resolved.hooks
        self.source = sql(f"{{}} AS r{depth}", self.object.table)
        self.objects = set(access.objects)
        """Those whose tables its terms read."""
        self.summarised: set[str] = set()
        """Those whose rows its summaries read, apart from the record itself and its masters."""
        self.summarises_by_text = False
        """Whether a summary finds its rows by a text field, which may name a record before it exists."""
        self._access_to, self._tokens, self._actor, self._depth = access_to, tokens, actor, depth
        self.ids_repeat = False
        """Whether other organizations may have records with the same ids."""
        self.has_tokens = False
        """Whether its summaries hold the time or a filter token's value, so that it is good for one call only."""
        fields = self.object.fields
        self._terms = {name: Term(name, column, fields[name]) for name, column in self.object.columns.items()}
        if depth == 0:
            self._terms |= {name: self._summary(field) for name, field in fields.items() if field.summary}
            self.everything = self.readable = Selection(self, list(fields))
            if access.hidden:
                self.readable = Selection(self, [name for name in fields if name not in access.hidden])

    def field(self, name: str) -> Field:
        if name not in self.object.fields:
            message = f"{quoted(self.name)} has no field {quoted(name)}."
            raise TenonError(Reason.INVALID_FIELD, message, object=self.name, field=name[:80])
        return self.object.fields[name]

    def readable_field(self, name: str) -> Field:
        """For a query to filter, sort or aggregate on."""
        field = self.field(name)
        if name in self.access.hidden or name in self.access.withheld:
            message = f"You may not read {quoted(name)} of {quoted(self.name)}, so a query cannot use it."
            raise self.access.denial(message, field=name)
        return field

    def term(self, name: str, refusal: Reason = Reason.INVALID_FILTER) -> Term:
        """Of a readable column or summary. `Terms` also has formulas and paths."""
        if self.readable_field(name).formula:
            message = f"{quoted(name)} is a formula, which has no column. Use the fields that it reads."
            raise TenonError(refusal, message, object=self.name, field=name)
        return self.value(name)

    def value(self, name: str) -> Term:
        """Of a column or a summary, even a hidden one."""
        return self._terms.get(name) or self._summary(self.object.fields[name])

    def terms(self, names: Iterable[str]) -> list[Term]:
        """Hidden ones too. A `Selection` leaves those out of what it serves."""
        return [self._terms[name] for name in names if name in self._terms]

    def _summary(self, field: Field) -> Term:
        """Over the rows that the caller may see. Null if it reads a field that they may not, or none can be made."""
        summary, nothing = field.summary, Term(field.name, _NULL_NUMBER, NUMBER, computed=True)
        assert summary
        if self._depth >= limits.CHAIN_LENGTH or (access := self._access_to(summary.object)) is None:
            return nothing
        followed: list[ObjectAccessor] = []

        def inner(access: ObjectAccess) -> ObjectAccessor:
            return ObjectAccessor(access, self._access_to, self._tokens, self._actor, self._depth + 1)

        def follow(name: str) -> ObjectAccessor | None:
            if (target := self._access_to(name)) is None:
                return None
            followed.append(inner(target))
            return followed[-1]

        children, dialect, context = inner(access), access.reader.dialect, TermContext(follow, self._actor)
        terms = Terms(children, context)
        links = [link for link in access.object.lookups if link.reference == self.name]
        try:
            link, parent = children.term(link_name(summary, self.name, links)), Sql(f"r{self._depth}.id")
            counted = summary.function == "count"
            value = EVERY_ROW if counted else terms.term(summary.field or "")
            matching = Filters(dialect, self._tokens).condition(summary.filter or {}, terms.path)
        except TenonError:
            return nothing
        finally:
            self.has_tokens |= context.reads_actor or any(tokens_in(summary.filter))
            self.has_tokens |= any(each.has_tokens for each in (children, *followed))
        usable = can_link(link) and can_aggregate(summary.function, value)
        if not usable or value.sql is _NULL_NUMBER:
            return nothing
        if link.field.multiple:
            related = dialect.some_element(link.sql, sql("value = {}", parent))
        else:
            related = sql("{} = {}", link.sql, parent)
        self.objects.update(children.objects, *(each.objects for each in followed))
        self.summarised.update(access.followed, *(each.objects for each in followed))
        own_masters = self.access.objects if link.field is access.object.definition.master else frozenset()
        self.summarised |= {children.name, *children.summarised, *(access.objects - own_masters)}
        self.summarises_by_text |= link.field not in links
        rest = all_of([access.scope(Purpose.READ), matching])
        # A record outside the wall has children in every organization, so there the wall narrows the lookup's index.
        keyed = link.field in links and not link.field.multiple and self.object.definition.walled
        where = all_of([related, access.beside_key(rest) if keyed else rest])
        total = aggregated(dialect, summary.function, value)
        return replace(
            total, name=field.name, sql=sql("(SELECT {} FROM {} WHERE {})", total.sql, children.source, where)
        )


class Selection:
    """Some of an accessor's fields: what to select for them, and how to serve it."""

    def __init__(self, accessor: ObjectAccessor, names: Sequence[str]) -> None:
        access, definition = accessor.access, accessor.object.definition
        self._definition = definition
        self._served = [name for name in dict.fromkeys(names) if accessor.field(name).name not in access.hidden]
        formulas = [field for field in definition.formulas if field.name in self._served]
        self._formulas = [field.name for field in formulas if field.name not in access.withheld]
        self._computed = formulas_for(definition, self._formulas)
        read = [
            name
            for name in (definition.fields if self._formulas else ())
            if any(compiled(field.formula).may_read("record", name) for field in self._computed)
        ]
        terms = accessor.terms(dict.fromkeys(["id", *names, *read]))
        self.columns = joined(", ", [term.sql for term in terms])
        self._names = [term.name for term in terms]
        self._readers = readers(terms)
        self.width = len(terms)
        unparsed = {term.name for term in terms if term.field.structured and not term.field.reference}.difference(read)
        self._answer_readers: Readers = [
            (name, msgspec.Raw if name in unparsed else decode) for name, decode in self._readers
        ]
        self._as_stored = self._names == self._served

    def stored(self, row: Sequence[Any]) -> Document:
        """With the id and the hidden fields, and without the formulas."""
        return decoded(self._names, self._readers, row)

    def answered(self, row: Sequence[Any], actor: Actor) -> Document:
        """As `served`, but only to be written as JSON. Structured values stay text: parsed, they take 30 times more."""
        return self.served(decoded(self._names, self._answer_readers, row), actor)

    def encoded(self, rows: Sequence[Sequence[Any]], actor: Actor) -> Iterator[bytes]:
        """The JSON of each row as `answered`, made when it is asked for."""
        if not self._as_stored or len(rows) < 2:
            return (jsontext.encode(self.answered(row, actor)) for row in rows)
        values: dict[str, Any] = dict(zip(self._names, zip(*rows, strict=True), strict=False))
        for name, read in self._answer_readers:
            values[name] = map(_unless_null(read) if None in values[name] else read, values[name])
        return map(jsontext.encode, map(_record_type(*self._names), *values.values()))

    def by_field(self, rows: Sequence[Sequence[Any]], actor: Actor) -> list[Sequence[Any]]:
        """As `served`, for many rows: each field's values. That is several times quicker than a record for each."""
        if self._formulas or not rows:
            records = [self.served(self.stored(row), actor) for row in rows]
            return [[record[name] for record in records] for name in self._served]
        values: dict[str, Sequence[Any]] = dict(zip(self._names, zip(*rows, strict=True), strict=False))
        for name, read in self._readers:
            values[name] = [None if value is None else read(value) for value in values[name]]
        return [values.get(name) or [None] * len(rows) for name in self._served]

    def served(self, stored: Document, actor: Actor) -> Document:
        if self._as_stored:
            return stored
        if self._formulas:
            computed = formula_values(self._definition, stored, actor, self._computed)
            stored = stored | {name: computed[name] for name in self._formulas}
        return {name: stored.get(name) for name in self._served}


Readers = list[tuple[str, Callable[[Any], Any]]]


@cached(2, per_character=40, per_entry=4_000)
def _record_type(*names: str) -> type[msgspec.Struct]:
    """A struct is built and written as JSON in a third of a dict's time."""
    keys = {f"field_{number}": name for number, name in enumerate(names)}
    return msgspec.defstruct("Record", keys, rename=keys, gc=False)


def _unless_null(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else read(value)


def readers(terms: Sequence[Term]) -> Readers:
    return [(term.name, read) for term in terms if (read := reader(term.field))]


def decoded(names: Sequence[str], readers: Readers, row: Sequence[Any]) -> Document:
    record = dict(zip(names, row, strict=False))
    for name, read in readers:
        if (value := record[name]) is not None:
            record[name] = read(value)
    return record
