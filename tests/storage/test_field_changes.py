import pytest

from tenon_model import limits
from tenon_model.errors import TenonError
from tenon_model.objects.values import MASK
from tenon_store.passwords import verify_password
from tests.support.tables import CIPHER, define, refused, troubles


def thing(field, **keys):
    return define("thing", {"x": field}, **keys)


def start(tables, field, values):
    tables.save(thing(field))
    return tables.fill("thing", "x", values)


def options(*values):
    return [{"value": value} for value in values]


def test_a_renamed_field_keeps_its_values_its_column_and_its_index_and_rolls_back(tables):
    start(tables, {"type": "text", "unique": True}, ["x", "y"])
    before = tables.live["thing"].layout
    renamed = define("thing", {"z": {"type": "text", "unique": True, "renamedFrom": ["w", "x"]}})
    assert tables.save(renamed) == [("z", "rename", 2)]
    after = tables.live["thing"].layout
    assert (after.columns["z"], after.indexes) == (before.columns["x"], before.indexes)
    assert tables.values("thing", "z") == ["x", "y"]
    assert tables.save(renamed) == []
    tables.roll_back(1)
    assert tables.values("thing", "x") == ["x", "y"]


def test_a_rename_can_change_the_type_and_free_the_old_name(tables):
    start(tables, "text", ["007"])
    tables.save(define("thing", {"x": "text", "y": {"type": "number", "renamedFrom": "x"}}))
    assert (tables.values("thing", "x"), tables.values("thing", "y")) == ([None], [7])
    tables.roll_back(1)
    assert tables.values("thing", "x") == ["007"]


def test_a_type_change_is_refused_naming_the_row_that_does_not_convert(tables):
    *_, bad = start(tables, "text", ["-123", "", "abc"])
    [issue] = refused(tables.save, thing("number"))
    assert (issue["code"], issue["object"], issue["count"], issue["recordIds"]) == (
        "field_type_change",
        "thing",
        1,
        [bad],
    )
    tables.edit("thing", bad, None)
    assert tables.save(thing("number")) == [("x", "convert", 2)]
    assert tables.values("thing", "x") == [-123, None]


def test_a_rollback_returns_retired_values_and_converts_edited_ones_back(tables):
    ids = start(tables, "text", ["007", "abc", "1.50", "2"])
    assert ("x", "retire", 1) in tables.save(thing("number"), force=True)
    tables.edit("thing", ids[2], {"x": 9.25})
    tables.edit("thing", ids[3], {"x": None})
    tables.add("thing", {"x": 5})
    tables.roll_back(1)
    assert tables.values("thing", "x") == ["007", "abc", "9.25", None, "5"]
    tables.roll_back(2)
    assert tables.values("thing", "x") == [7, None, 9.25, None, 5]


def test_a_rollback_is_refused_when_an_edited_value_cannot_go_back(tables):
    [first, _] = start(tables, "number", [1, 2])
    tables.save(thing("text"))
    tables.edit("thing", first, {"x": "one"})
    assert troubles(tables.roll_back, 1) == [("field_type_change", "x", 1)]
    tables.roll_back(1, force=True)
    assert tables.values("thing", "x") == [1, 2]
    tables.roll_back(2)
    assert tables.values("thing", "x") == ["one", "2"]


def test_a_rollback_over_several_conversions_keeps_an_edit_made_in_between(tables):
    ids = start(tables, "text", ["01", "00"])
    tables.save(thing("number"))
    tables.edit("thing", ids[1], {"x": 8})
    tables.save(thing("boolean"), force=True)
    tables.save(thing("text"))
    assert tables.values("thing", "x") == ["true", None]
    tables.roll_back(1)
    assert tables.values("thing", "x") == ["01", "8"]


def test_types_of_one_kind_share_their_column(tables):
    start(tables, "text", ["a"])
    assert tables.save(thing("markdown")) == []


def test_a_rollback_to_a_shorter_length_is_refused_and_force_cuts_nothing(tables):
    tables.save(thing({"type": "text", "maxLength": 255}))
    tables.save(thing("text"))
    tables.fill("thing", "x", ["a", "b" * 300])
    assert troubles(tables.roll_back, 1) == [("max_length", "x", 1)]
    assert tables.roll_back(1, force=True) == [("x", "keep_invalid", 1)]
    assert tables.values("thing", "x") == ["a", "b" * 300]


@pytest.mark.parametrize(
    ("before", "values", "narrower", "code"),
    [
        ({"type": "number"}, [1, 5], {"min": 2}, "min_value"),
        ({"type": "number", "max": 9}, [1, 5], {"max": 2}, "max_value"),
        ({"type": "number"}, [1.5, 1.25], {"scale": 1}, "max_scale"),
        ({"type": "text"}, ["a", "abc"], {"minLength": 2}, "min_length"),
        ({"type": "select", "options": options("a", "b")}, ["a", "b"], {"options": options("a")}, "invalid_option"),
        ({"type": "tags"}, [["a"], ["a", "b"]], {"options": options("a")}, "invalid_option"),
    ],
)
def test_a_narrower_rule_is_tested_against_the_rows(tables, before, values, narrower, code):
    start(tables, before, values)
    assert troubles(tables.save, thing(before | narrower)) == [(code, "x", 1)]


def test_required_counts_the_gaps_and_unique_the_duplicates(tables):
    tables.save(thing("text"))
    for value in (None, "a", "a"):
        tables.add("thing", {"x": value}, "t2")
    tables.add("thing", {"x": "a"}, "t1")
    required, unique = {"type": "text", "required": True}, {"type": "text", "unique": True}
    assert troubles(tables.save, thing(required), dry_run=True) == [("field_required_no_default", "x", 1)]
    assert troubles(tables.save, thing(unique), force=True) == [("duplicate_values", "x", 2)]
    assert troubles(tables.save, thing(unique | {"unique": "global"})) == [("duplicate_values", "x", 3)]
    assert len(troubles(tables.save, thing(required | unique))) == 2
    assert tables.save(thing(required | {"defaultValue": "z"})) == [("x", "fill", 1)]
    assert tables.values("thing", "x") == ["z", "a", "a", "a"]


def test_a_default_that_fills_a_gap_does_not_hide_the_value_that_was_retired_there(tables):
    start(tables, "text", ["abc"])
    tables.save(thing("number"), force=True)
    tables.save(thing({"type": "number", "required": True, "defaultValue": 0}))
    assert tables.values("thing", "x") == [0]
    tables.roll_back(1)
    assert tables.values("thing", "x") == ["abc"]


def test_a_value_too_long_for_an_index_refuses_the_index_even_with_force(tables):
    start(tables, "text", ["é" * 1001])
    indexed = thing("text", indexes=[{"fields": ["x"]}])
    assert troubles(tables.save, indexed, force=True) == [("too_long_to_index", "x", 1)]


def test_a_removed_field_needs_force_and_a_new_field_of_its_name_starts_empty(tables):
    [record, _] = start(tables, "number", [4, None])
    tables.save(define("note", {"thing": {"type": "lookup", "reference": "thing"}}))
    tables.add("note", {"thing": record})
    assert troubles(tables.save, define("thing", {})) == [("field_removed", "x", 1)]
    assert tables.save(define("thing", {}), force=True) == [("x", "retire", 1)]
    tables.save(thing("text"))
    assert (tables.values("thing", "x"), tables.values("note", "thing")) == ([None, None], [record])
    tables.roll_back(2)
    assert tables.values("thing", "x") == [4, None]


def test_text_becomes_a_lookup_only_where_it_names_a_record_of_its_own_organization(tables):
    tables.save(define("other", {}))
    target = tables.add("other", {}, "t1")
    start(tables, "text", [target, target, "nobody"])
    lookup = thing({"type": "lookup", "reference": "other"})
    assert troubles(tables.save, lookup) == [("field_type_change", "x", 2)]
    tables.save(lookup, force=True)
    assert tables.values("thing", "x") == [target, None, None]


def test_a_lookup_that_returns_is_tested_for_records_deleted_meanwhile(tables):
    tables.save(define("other", {}), thing({"type": "lookup", "reference": "other"}))
    target = tables.add("other", {})
    tables.add("thing", {"x": target})
    tables.save(define("thing", {}), force=True)
    tables.edit("other", target, None)
    assert troubles(tables.roll_back, 1) == [("reference_not_found", "x", 1)]


def test_an_autonumber_counts_on_from_the_values_that_it_takes_over(tables):
    start(tables, "text", ["N-007", "N-002"])
    tables.save(thing({"type": "autonumber", "autonumberFormat": "N-{000}"}))
    tables.fill("thing", "x", [None, None])
    assert tables.values("thing", "x")[2:] == ["N-008", "N-003"]


@pytest.mark.parametrize("hidden", ["secret", "password"])
def test_a_field_that_turns_hidden_leaves_no_plain_text_and_still_rolls_back(tables, hidden):
    start(tables, "number", [918273645, None])
    tables.save(thing("text"))
    tables.save(thing(hidden))
    assert tables.values("thing", "x") == [MASK, None]
    assert "918273645" not in str(tables.raw("thing"))
    stored = tables.raw("thing")[0][tables.live["thing"].layout.columns["x"].physical]
    assert verify_password(stored, "918273645") if hidden == "password" else CIPHER.unseal(stored) == "918273645"
    tables.roll_back(1)
    assert tables.values("thing", "x") == [918273645, None]
    tables.roll_back(3)
    assert "918273645" not in str(tables.raw("thing"))


@pytest.mark.parametrize("hidden", ["secret", "password"])
def test_a_hidden_value_never_becomes_readable(tables, hidden):
    tables.save(thing("text"))
    tables.save(thing(hidden))
    tables.add("thing", {"x": "hunter2"})
    assert troubles(tables.save, thing("text")) == troubles(tables.roll_back, 1) == [("field_type_change", "x", 1)]
    tables.roll_back(1, force=True)
    assert tables.values("thing", "x") == [None]
    assert "hunter2" not in str(tables.raw("thing"))


def test_a_change_that_would_hash_too_many_values_is_refused(tables, monkeypatch):
    monkeypatch.setattr(limits, "HASHES_PER_CHANGE", 1)
    start(tables, "text", ["a", "b"])
    assert troubles(tables.save, thing("password")) == [("field_type_change", "x", 2)]


def test_a_table_refuses_more_columns_than_it_can_ever_hold(tables, monkeypatch):
    tables.save(thing("text"))
    monkeypatch.setattr(limits, "COLUMNS_PER_TABLE", 8)
    assert troubles(tables.save, define("thing", {"x": "text", "y": "text"})) == [("too_many_columns", "y", 0)]


def test_a_conversion_reaches_every_row_when_it_takes_many_batches(tables, monkeypatch):
    monkeypatch.setattr("tenon_store.tables.bulk._ROWS", 4)
    monkeypatch.setattr("tenon_store.tables.bulk._BYTES", 3)
    start(tables, "text", map(str, range(13)))
    tables.save(thing("number"))
    assert tables.values("thing", "x") == list(range(13))


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_row_that_retired_values_make_too_wide_is_refused_with_the_remedy(tables):
    names = [f"f{number}" for number in range(limits.FIELDS_PER_OBJECT)]
    tables.save(define("thing", dict.fromkeys(names, "text")))
    tables.add("thing", dict.fromkeys(names, "x" * 23))
    with pytest.raises(TenonError, match="Purge"):
        tables.save(define("thing", dict.fromkeys(names, "text") | dict.fromkeys(names[:40], "select")))
