from hypothesis import given
from hypothesis import strategies as st

from tenon_model.items.diffs import Diff, diff
from tenon_model.items.merges import merge_overlay


def test_a_diff_reaches_into_fields_and_shows_their_new_order():
    before = {"fields": {"a": {"type": "text", "x": 1}, "b": {}, "c": {}}}
    after = {"fields": {"b": {}, "a": {"type": "number", "x": True}, "d": {}}}
    assert diff(before, after) == Diff(
        added=[{"path": "fields.d", "value": {}}],
        removed=[{"path": "fields.c", "value": {}}],
        changed=[
            {"path": "fields", "from": ["a", "b", "c"], "to": ["b", "a", "d"]},
            {"path": "fields.a.type", "from": "text", "to": "number"},
            {"path": "fields.a.x", "from": 1, "to": True},
        ],
    )


def test_a_diff_matches_list_entries_by_name_and_not_by_position():
    before, after = {"columns": [{"field": "a", "width": 1}]}, {"columns": ["b", {"field": "a", "width": 2}]}
    assert diff(before, after) == Diff(
        added=[{"path": "columns[b]", "value": "b"}], changed=[{"path": "columns[a].width", "from": 1, "to": 2}]
    )


def test_a_new_order_of_other_keys_is_no_change():
    assert diff({"a": 1, "fields": {"o.x": 1, "o.y": 2}}, {"fields": {"o.y": 2, "o.x": 1}, "a": 1}) == Diff()


def test_a_relabelled_view_with_its_own_column_also_gets_the_upgrades_column():
    old = {"label": "Leads", "config": {"columns": [{"field": "name"}]}}
    new = {"label": "Leads", "config": {"columns": [{"field": "name"}, {"field": "score"}]}}
    mine = {"label": "Prospects", "config": {"columns": [{"field": "name"}, {"field": "phone"}]}}
    columns = [{"field": "name"}, {"field": "phone"}, {"field": "score"}]
    assert merge_overlay(old, new, mine) == ({"label": "Prospects", "config": {"columns": columns}}, [])


def test_in_a_conflict_the_customisation_wins_and_the_path_is_named():
    old = {"label": "A", "columns": [{"field": "x"}, {"field": "y"}]}
    new = {"label": "B", "columns": [{"field": "x", "width": 1}]}
    mine = {"label": "C", "columns": [{"field": "y", "width": 2}]}
    merged, conflicts = merge_overlay(old, new, mine)
    assert (merged, sorted(conflicts)) == (mine, ["columns[x]", "columns[y]", "label"])


def test_a_bare_column_is_the_same_as_its_long_form():
    merged = merge_overlay({"c": ["x", "y"]}, {"c": [{"field": "x", "width": 1}]}, {"c": ["x", {"field": "y"}, "z"]})
    assert merged == ({"c": [{"field": "x", "width": 1}, "z"]}, [])


def test_a_customised_order_stays_and_a_new_column_follows_its_neighbour():
    merged = merge_overlay({"c": ["x", "y"]}, {"c": ["x", "y", "z"]}, {"c": ["y", "x"]})
    assert merged == ({"c": ["y", "z", "x"]}, [])


def test_a_list_whose_entries_cannot_be_told_apart_is_merged_whole():
    old, new, mine = ({"filter": [{"field": "x", "value": 0}, {"field": "x", "value": top}]} for top in (1, 2, 3))
    assert merge_overlay(old, new, mine) == (mine, ["filter"])


columns = st.lists(st.sampled_from("abcdef"), unique=True)


@given(columns, columns, columns)
def test_a_merge_keeps_each_sides_additions_and_removals(old, new, mine):
    merged, _ = merge_overlay({"c": old}, {"c": new}, {"c": mine})
    removed = (set(old) - set(new)) | (set(old) - set(mine))
    assert sorted(merged["c"]) == sorted({*new, *mine} - removed)
