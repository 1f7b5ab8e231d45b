"""Searching and ordering text as SQL: by a column's text keys, or for any other term by folding it on the spot."""

from collections.abc import Sequence

from tenon_model.folding import fold
from tenon_model.objects.fields import Field
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.fragments import Sql, all_of, any_of, bound, sql
from tenon_store.tables.text_keys import ENTRY_END, TextColumn, is_text, tag_of

_BETWEEN_OPTIONS = "\x1f"


def folded_entry(dialect: Dialect, folded: str, column: str) -> Sql:
    """What a table's `folded` column holds for one of its columns, or null."""
    return dialect.between(Sql(folded), tag_of(column), ENTRY_END)


def folded(dialect: Dialect, text: Sql) -> Sql:
    if not isinstance(text, TextColumn):
        return dialect.folded(text)
    if text.sort_key and not text.sort_key.ranks:
        return Sql(text.sort_key.column)
    return sql("coalesce({}, {})", folded_entry(dialect, text.folded, text.text), dialect.ascii_lower(text))


def holds_folded(dialect: Dialect, texts: Sequence[Sql], word: str) -> Sql:
    """Whether one of the texts, which are of one row, has the word in it. Case and accents do not count."""
    word = fold(word) or word
    columns = [text for text in texts if isinstance(text, TextColumn)]
    tests = [dialect.contains(dialect.folded(text), word) for text in texts if not isinstance(text, TextColumn)]
    if columns:
        tests.append(dialect.some_contains_lowered(columns, word))
        entries = (dialect.contains(folded_entry(dialect, each.folded, each.text), word) for each in columns)
        # Most rows fail the first test. The second leaves out the fields that are not searched.
        anywhere = dialect.contains(Sql(columns[0].folded), word)
        tests.append(sql("CASE WHEN {} THEN {} END", anywhere, any_of(entries)))
    return any_of(tests)


def sort_keys(dialect: Dialect, value: Sql, field: Field) -> list[Sql]:
    """What stands for the value in an ORDER BY. Null is lowest, and what is none of the options highest."""
    if not is_text(field):
        return [value]
    if isinstance(value, TextColumn) and value.sort_key:
        return [Sql(value.sort_key.column)]
    if not field.options:
        return [folded(dialect, value)]
    return [option_rank(dialect, value, field), value]


def option_rank(dialect: Dialect, value: Sql, field: Field) -> Sql:
    """Below zero for an option, and zero for any other value."""
    backwards, mark = _BETWEEN_OPTIONS.join(["", *reversed(field.options), ""]), dialect.constant(_BETWEEN_OPTIONS)
    return sql("-{}", dialect.position(bound(backwards), sql("{} || {} || {}", mark, value, mark)))


def extreme(dialect: Dialect, function: str, value: Sql, field: Field) -> Sql:
    """The `min` or `max` of text in the order of a sort. Each value is compared with its key before it."""
    mark = dialect.constant(ENTRY_END)
    if field.options:
        key = sql("CAST(2000000000 + {} AS TEXT)", option_rank(dialect, value, field))
    else:
        key = sql("replace({}, {}, '')", folded(dialect, value), mark)
    best = sql(f"{function}({{}} || {{}} || {{}})", key, mark, value)
    return sql("substr({}, {} + 1)", best, dialect.position(best, mark))


def with_sort_key(value: Sql, equality: Sql, operand: str) -> Sql:
    """Lets an index that begins with the value's sort key serve a sort on its next field."""
    if isinstance(value, TextColumn) and value.sort_key and value.sort_key.leads:
        return all_of([equality, sql(f"{value.sort_key.column} = {{}}", bound(value.sort_key.of(operand)))])
    return equality
