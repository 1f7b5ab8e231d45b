"""A search, as a condition on one object's rows."""

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.folding import fold
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.query.parameters import Search
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.comparisons import Term, comparison
from tenon_store.sql.fragments import TRUE, Sql, all_of, any_of
from tenon_store.sql.text import holds_folded


def matching(accessor: ObjectAccessor, search: Search) -> Sql:
    """Each word must occur in one of the searched fields that the caller may read."""
    if not search.words:
        return TRUE
    searchable = [name for name in accessor.object.searched if name not in accessor.access.hidden]
    terms = [accessor.term(name) for name in search.fields or searchable]
    for term in terms:
        if term.name not in searchable:
            message = f"{quoted(term.name)} is not searchable. These are: {', '.join(searchable)}."
            raise TenonError(Reason.INVALID_FIELD, message, object=accessor.name, field=term.name)
    if any("\0" in word for word in search.words):
        raise TenonError(Reason.INVALID_FILTER, "A search must not hold a NUL character.")
    return all_of(_holds(accessor.access.reader.dialect, terms, word) for word in search.words)


def _holds(dialect: Dialect, terms: list[Term], word: str) -> Sql:
    tests = [holds_folded(dialect, [term.sql for term in terms if not term.field.multiple], word)]
    folded = fold(word) or word
    for term in terms:
        if term.field.multiple:
            tests.append(comparison(dialect, term, "$icontains", word))
        options = term.field.body.get("options") or () if term.field.options else ()
        if labelled := [option["value"] for option in options if folded in fold(str(option.get("label") or ""))]:
            tests.append(comparison(dialect, term, "$in", labelled))
    return any_of(tests)
