"""Values at the end of lookups, as SQL. A record that a lookup may not reach is the same as none."""

from collections.abc import Sequence

import msgspec

from tenon_model.structs import replace
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.comparisons import Term
from tenon_store.sql.fragments import FALSE, Sql, all_of, sql


class Lookup(msgspec.Struct, frozen=True):
    """One step from a row to the records that a field of it points to."""

    link: Term
    target: Sql
    """The table, as it stands in a FROM."""
    reachable: Sql
    """The condition that a row of it must pass."""
    to_own_table: bool

    def select(self, dialect: Dialect, columns: Sql, where: Sequence[Sql] = ()) -> Sql:
        """But for `id`, no two tables have a column of the same name, so the link's needs no table name.

        Where the target would hide it, a table of its own carries it inside.
        """
        source, key = self.target, self.link.sql
        if self.link.field.multiple or self.to_own_table:
            keys = sql("{} AS link", key)
            if self.link.field.multiple:
                keys = sql("{} AS link FROM {}", dialect.element, dialect.elements(key))
            source, key = sql("(SELECT {}) AS links CROSS JOIN {}", keys, source), Sql("link")
        return sql("SELECT {} FROM {} WHERE {}", columns, source, all_of([sql("id = {}", key), self.reachable, *where]))


class Path(msgspec.Struct, frozen=True):
    """A term, with the lookups that lead to its record. There may be none."""

    lookups: tuple[Lookup, ...]
    end: Term

    @property
    def is_single(self) -> bool:
        """Whether it leads to one record at most."""
        return not any(lookup.link.field.multiple for lookup in self.lookups)

    def value(self, dialect: Dialect) -> Term:
        """Of a path that `is_single`. Null where it leads to no record."""
        value = self.end.sql
        for lookup in reversed(self.lookups):
            value = sql("({})", lookup.select(dialect, value))
        return replace(self.end, sql=value) if self.lookups else self.end

    def joined(self, dialect: Dialect, alias: str) -> tuple[Sql, Term]:
        """As `value`, with a join to add to the FROM. For many rows that is quicker than a subquery for each."""
        first, inner = self.lookups[0], Path(self.lookups[1:], self.end).value(dialect)
        rows = sql(
            f"SELECT id AS {alias}_id, {{}} AS {alias}_value FROM {{}} WHERE {{}}",
            inner.sql,
            first.target,
            first.reachable,
        )
        join = sql(f"LEFT JOIN ({{}}) AS {alias} ON {alias}_id = {{}}", rows, first.link.sql)
        return join, replace(inner, sql=Sql(f"{alias}_value"))

    def reaches(self, dialect: Dialect, test: Sql) -> Sql:
        """Whether it leads to a record that passes `test`, which is a condition on `end`."""
        for lookup in reversed(self.lookups):
            if test is FALSE or lookup.reachable is FALSE:
                return FALSE
            test = sql("EXISTS ({})", lookup.select(dialect, Sql("1"), [test]))
        return test
