"""Search, order, uniqueness and emptiness of text in any script, and the keys that they rest on."""

import pytest

from tenon_model import folding
from tenon_store.backup.records import layouts
from tenon_store.tables import rekeying, row_security
from tests.support.hooks import API, hook
from tests.support.items import add_row
from tests.support.records import column, create_many, define, delete, patch, query, save_object
from tests.support.stack import ok
from tests.support.text_keys import checked, key_values, without_keys

IN_ORDER = [None, "", "Æble", "apple", "Élan", "ELBE", "Łódź", "Straße", "STRASSEN", "zebra", "Άλφα", "Ёлка", "東京"]
STAGES = {"type": "select", "options": [{"value": each, "label": each} for each in ("new", "open", "done")]}


def with_options(*values):
    return {"type": "select", "options": [{"value": value, "label": value} for value in values]}


def test_text_sorts_pages_and_compares_without_case_or_accents_with_an_index_and_without(stack, operator):
    define(stack, "row", {"plain": "text", "keyed": "text"}, indexes=[{"fields": ["keyed"]}])
    create_many(operator, "row", [{"plain": name, "keyed": name} for name in IN_ORDER[1::2] + IN_ORDER[::2]])
    for field in ("plain", "keyed"):
        pages = [column(operator, "row", field, orderBy=field, offset=skip, limit=4) for skip in range(0, 16, 4)]
        assert [name for page in pages for name in page] == IN_ORDER
        assert column(operator, "row", field, orderBy=f"-{field}") == IN_ORDER[::-1]
        assert column(operator, "row", field, groupBy=[field]) == IN_ORDER
        assert column(operator, "row", field, where={field: {"$between": ["É", "M"]}}, orderBy=field) == IN_ORDER[4:7]
        assert column(operator, "row", field, where={field: {"$ilike": "ÉL%"}}, orderBy=field) == ["Élan", "ELBE"]
        assert column(operator, "row", field, where={field: {"$in": ["elan", "ELBE"]}}) == ["ELBE"]
        ends = [{"function": each, "field": field, "alias": each} for each in ("min", "max")]
        found = ok(query(operator, "row", aggregations=ends, where={field: {"$between": ["a", "zz"]}}))["records"]
        assert found == [{"min": "Æble", "max": "zebra"}]


def test_a_search_ignores_case_and_accents_in_every_script_and_keeps_to_its_fields(stack, operator):
    define(stack, "row", {"name": "text", "note": "text", "tags": "tags", "secret": {"type": "text", "internal": True}})
    pairs = {"Élan": "ELAN", "cafe": "CAFÉ", "Ærø": "aero", "ΟΔΌΣ": "οδος", "Ёж": "еж", "Fuß": "FUSS", "東京都": "京都"}
    pairs |= {
        "İzmir": "\u0131zm\u0131r",
        "مُحَمَّد": "محمد",
        "שָׁלוֹם": "שלום",
        "Vie\u0323\u0302t": "việt",
        "5%_x": "%_",
        "한국": "국",
    }
    made = create_many(operator, "row", [{"name": name, "tags": [name], "secret": "Ümit"} for name in pairs])
    for name, word in pairs.items():
        assert column(operator, "row", search=word) == [name]
        assert column(operator, "row", where={"tags": {"$icontains": word}}) == [name]
        assert column(operator, "row", where={"name": {"$icontains": word}}) == [name]
        assert column(operator, "row", search=word, searchFields=["note"]) == []
    assert column(operator, "row", search="umit") == []
    ok(patch(operator, "row", made[0], note="Über"))
    assert column(operator, "row", search="uber elan") == ["Élan"]
    ok(patch(operator, "row", made[0], name="other"))
    assert (column(operator, "row", search="elan"), column(operator, "row", search="uber")) == ([], ["other"])


@pytest.mark.parametrize("indexes", [[], [{"fields": ["stage"]}]])
def test_a_select_sorts_in_the_order_of_its_options_as_they_change(stack, operator, indexes):
    define(stack, "row", {"stage": STAGES}, indexes=indexes)
    create_many(operator, "row", [{"stage": stage} for stage in ("done", "open", None, "new")])
    for options, expected in (
        (("new", "open", "done"), ["new", "open", "done"]),
        (("open", "done", "new"), ["open", "done", "new"]),
        (("open",), ["open", "done", "new"]),
        (("open", "new"), ["open", "new", "done"]),
    ):
        ok(save_object(stack, "row", {"stage": with_options(*options)}, {"force": "true"}, indexes=indexes))
        assert column(operator, "row", "stage", orderBy="stage") == [None, *expected]
        assert column(operator, "row", "stage", groupBy=["stage"], orderBy="-stage") == [*expected[::-1], None]


def test_a_range_on_a_select_follows_its_options(stack, operator):
    define(stack, "row", {"stage": STAGES, "goal": STAGES})
    create_many(operator, "row", [{"stage": stage, "goal": "open"} for stage in ("new", "open", "done", None)])
    for test, expected in (
        ({"$gt": "open"}, ["done"]),
        ({"$gte": "new"}, ["new", "open", "done"]),
        ({"$lt": "new"}, []),
        ({"$lte": "open"}, ["new", "open"]),
        ({"$between": ["open", "done"]}, ["open", "done"]),
        ({"$lt": {"$field": "goal"}}, ["new"]),
    ):
        assert column(operator, "row", "stage", where={"stage": test}) == expected, test
    assert operator.post("/data/row/query", {"where": {"stage": {"$gt": "m"}}}).status_code == 400


def test_is_empty_matches_blank_text_and_is_null_does_not(stack, operator):
    define(stack, "row", {"name": "text"})
    create_many(operator, "row", [{"name": name} for name in (None, "", " \t\u00a0", " a")])
    assert column(operator, "row", where=["name", "is_empty"]) == [None, "", " \t\u00a0"]
    assert column(operator, "row", where=["name", "is_not_empty"]) == [" a"]
    assert column(operator, "row", where=["name", "is_null"]) == [None]


def test_unique_text_compares_in_nfc_an_email_without_case_and_blanks_never_collide(stack, operator):
    fields = {"name": {"type": "text", "unique": True}, "mail": {"type": "email", "unique": True}}
    define(stack, "row", fields | {"a": "text", "b": "number"}, indexes=[{"fields": ["a", "b"], "unique": True}])
    free = [{"name": "é", "mail": "Ann@x.org"}, {"name": "É"}, {"name": "e"}, {"a": "é", "b": 1}, {"a": "é", "b": 2}]
    made = create_many(operator, "row", [*free, *[{"name": "", "a": " ", "b": 1}] * 2])
    for taken in ({"name": "é"}, {"name": "e\u0301"}, {"mail": "ann@X.org"}, {"a": "e\u0301", "b": 2}):
        for answer in (operator.post("/data/row", taken), patch(operator, "row", made[-1], **taken)):
            refusal = ok(answer, 409)
            assert (refusal["code"], refusal["field"]) == ("UNIQUE_VIOLATION", ", ".join(taken))
    ok(patch(operator, "row", made[0], mail="ANN@x.org", name=""))
    add_row(operator, "row", name="e\u0301")


def test_a_field_turns_unique_over_blanks_but_not_over_two_spellings(stack, operator):
    define(stack, "row", {"name": "text"})
    made = create_many(operator, "row", [{"name": name} for name in ("", "", "é", "e\u0301")])
    [issue] = ok(save_object(stack, "row", {"name": {"type": "text", "unique": True}}), 409)["issues"]
    assert (issue["code"], issue["recordIds"]) == ("duplicate_values", [each["id"] for each in made[2:]])
    ok(delete(operator, "row", made[3]))
    define(stack, "row", {"name": {"type": "text", "unique": True}})
    assert operator.post("/data/row", {"name": "e\u0301"}).status_code == 409


def test_keys_follow_a_rename_a_conversion_a_rollback_and_a_secret(stack, operator):
    define(stack, "row", {"name": {"type": "text", "unique": True}, "size": "number"})
    [row] = create_many(operator, "row", [{"name": "Zoë@x.org"}])
    define(stack, "row", {"mail": {"type": "email", "unique": True, "renamedFrom": "name"}, "size": "number"})
    assert column(operator, "row", "mail", search="zoe") == ["Zoë@x.org"]
    assert operator.post("/data/row", {"mail": "zoË@x.org"}).status_code == 409
    ok(patch(operator, "row", row, mail="Åsa@x.org"))
    ok(operator.post("/meta/object/row/rollback", {"toVersion": 1}))
    assert column(operator, "row", search="asa", where={"name": {"$lt": "b"}}) == ["Åsa@x.org"]
    assert checked(stack) == ([], [])
    define(stack, "row", {"name": "secret", "size": "number"})
    assert "asa" not in str(key_values(stack))
    assert checked(stack) == ([], [])


def test_a_purge_takes_a_retired_field_out_of_the_keys(stack, operator):
    define(stack, "row", {"name": "text", "note": "text"}, indexes=[{"fields": ["note"]}])
    add_row(operator, "row", name="Éva", note="Müller")
    ok(save_object(stack, "row", {"name": "text"}, {"force": "true"}))
    assert (column(operator, "row", search="muller"), checked(stack)) == ([], ([], []))
    retired = ok(operator.get("/meta/_retired"))
    ok(operator.post("/meta/_purge", {"ids": [each["id"] for each in retired["retired"]]}))
    assert "muller" not in str(key_values(stack))
    assert column(operator, "row", search="eva") == ["Éva"]


def test_a_hook_that_writes_its_own_record_first_leaves_the_keys_right(start_stack):
    stack = start_stack()
    define(stack, "row", {"name": "text", "note": "text"})
    row = add_row(stack.operator, "row")
    source = f"if (ctx.input.name) await ctx.api.object('row').update({{id: '{row['id']}', note: 'Über'}})"
    hook(stack, "notes", "row", "beforeUpdate", source, API)
    ok(patch(stack.operator, "row", row, name="Élan"))
    assert column(stack.operator, "row", search="uber elan") == ["Élan"]


def test_the_check_finds_text_that_was_changed_behind_the_keys(stack, operator):
    define(stack, "row", {"name": "text"})
    row = add_row(operator, "row", name="Éva")
    with stack.node.database("environment").write() as tx:
        row_security.admit_all(tx)
        [layout] = layouts(tx)
        tx.exec_driver_sql(f"UPDATE {layout.physical} SET {layout.columns['name'].physical} = 'Åsa'")
        tx.commit()
    assert [warning.split("'")[3] for warning in checked(stack)[1]] == [row["id"]]


def test_a_large_table_gets_an_index_on_text(stack, operator):
    define(stack, "row", {"name": "text"})
    create_many(operator, "row", [{"name": f"{'éF'[n % 2]}{n:04}"} for n in range(1_000)])
    define(stack, "row", {"name": {"type": "text", "unique": True}, "new": {"type": "text", "unique": True}})
    assert column(operator, "row", orderBy="name", offset=499, limit=2) == ["é0998", "F0001"]
    assert checked(stack) == ([], [])


def test_rows_from_before_the_keys_get_them_at_the_start_and_their_duplicates_stay_editable(stack, operator):
    define(stack, "row", {"name": "text", "mail": {"type": "email", "unique": True}})
    made = create_many(operator, "row", [{"name": "Élan", "mail": "ann@x.org"}, {"mail": "bob@x.org"}])
    without_keys(stack, "row", "mail", {"bob@x.org": "ANN@x.org"})
    stack.restart()
    assert column(operator, "row", search="elan") == ["Élan"]
    [warning] = checked(stack)[1]
    assert warning.split("'")[1:4:2] == ["row.mail", made[1]["id"]]
    assert operator.post("/data/row", {"mail": "Ann@x.org"}).status_code == 409
    ok(patch(operator, "row", made[1], name="Zoë", mail="ANN@x.org"))
    define(stack, "row", {"name": "textarea", "mail": {"type": "email", "unique": True}, "more": "text"})
    ok(operator.delete("/meta/object/row"))
    define(stack, "row", {"name": "text", "mail": {"type": "email", "unique": True}, "more": "text"})
    assert (column(operator, "row", search="zoe"), len(checked(stack)[1])) == (["Zoë"], 1)
    ok(delete(operator, "row", made[0]))
    assert operator.post("/data/row", {"mail": "ANN@x.org"}).status_code == 409
    assert checked(stack)[1] == []


def test_another_unicode_makes_the_keys_again_and_a_start_that_is_cut_short_goes_on(stack, operator, monkeypatch):
    for name in ("first", "second"):
        define(stack, name, {"name": {"type": "text", "unique": True}})
        create_many(operator, name, [{"name": "þorn"}, {"name": "uber"}])
    real, rekey, done = folding.fold, rekeying._rekey, []
    monkeypatch.setattr(folding, "fold", lambda text: real(text).replace("þ", "th"))
    monkeypatch.setattr(folding, "VERSION", "later")

    def failing_once(tx, layout, *rest):
        done.append(layout.physical.partition("_")[0])
        rekey(tx, layout, *rest)
        if len(done) == 2:
            raise InterruptedError

    monkeypatch.setattr(rekeying, "_rekey", failing_once)
    with pytest.raises(InterruptedError):
        rekeying.rekey_at_start(stack.node.database("environment"))
    stack.restart()
    assert done == ["first", "second", "second"]
    for name in ("first", "second"):
        assert column(operator, name, orderBy="name") == ["þorn", "uber"]
        assert column(operator, name, search="thorn") == ["þorn"]


def test_a_seed_finds_the_record_that_has_its_unique_key_in_another_case(stack, operator):
    define(stack, "row", {"mail": {"type": "email", "unique": True}, "name": "text"})
    add_row(operator, "row", mail="Ann@x.org")
    seed = {"object": "row", "externalId": "mail", "mode": "upsert", "records": [{"mail": "ann@x.org", "name": "Ann"}]}
    ok(operator.put("/meta/seed/rows", seed | {"name": "rows"}))
    assert column(operator, "row") == ["Ann"]
