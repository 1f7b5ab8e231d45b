import pytest

from tenon_model import clock, limits
from tenon_model.errors import Reason
from tests.support.items import lookup
from tests.support.records import master, summary
from tests.support.tables import define, refused


def cel(source):
    return {"dialect": "cel", "source": source}


def teams(*records, **keys):
    return {"object": "team", "records": list(records), **keys}


def workers(*records, **keys):
    return {"object": "worker", "externalId": "email", "records": list(records), **keys}


def bad_rows(tables, *seeds):
    return [(issue["path"], issue["code"]) for issue in refused(tables.seed, *seeds, reason=Reason.INVALID_METADATA)]


A, B, C = ({"name": name, "size": 1} for name in "ABC")


@pytest.fixture
def tables(tables):
    worker = {"name": "text", "email": {"type": "email", "unique": True}, "team": lookup("team", required=True)}
    tables.save(define("team", {"name": "text", "size": "number", "head": lookup("worker")}), define("worker", worker))
    return tables


def test_seeds_that_look_each_other_up_both_hold_ids_in_each_organization(tables):
    seeds = teams(A | {"head": "w@x.co"}), workers({"email": "w@x.co", "team": "A"})
    for organization in ("t1", "t2"):
        assert tables.seed(*seeds, organization=organization) == (2, 0, 0)
        [team], [worker] = tables.records("team", organization), tables.records("worker", organization)
        assert (team["head"], worker["team"], team["owner_id"]) == (worker["id"], team["id"], "u1")
    tables.delete("team", "worker")
    tables.roll_back(1)
    assert tables.seed(*seeds) == (0, 0, 2)


def test_a_later_version_adds_rows_and_undoes_no_edit_or_deletion(tables):
    tables.seed(teams(A, B, C))
    a, b, _ = tables.values("team", "id")
    tables.edit("team", a, {"name": "Renamed", "size": 5})
    tables.edit("team", b, None)
    tables.add("team", {"name": "Mine", "size": 9})
    later = teams(*({"name": name, "size": 2} for name in ("A", "B", "C", "Mine", "D")))
    assert tables.seed(later) == (1, 1, 3)
    assert [(r["name"], r["size"]) for r in tables.records("team")] == [("Renamed", 5), ("C", 2), ("Mine", 9), ("D", 2)]
    assert tables.seed(later, again=True) == (1, 0, 4)
    assert tables.values("team", "name") == ["Renamed", "C", "Mine", "D", "B"]


def test_a_seed_that_is_new_in_an_upgrade_overwrites_no_users_record(tables):
    tables.add("team", {"name": "A", "size": 9})
    assert tables.seed(teams(A), upgraded=frozenset("p")) == (0, 0, 1)
    assert tables.values("team", "size") == [9]


def test_what_was_seeded_is_remembered_through_a_rename_and_a_new_key(tables):
    tables.seed(teams(A, B | {"size": 2}))
    tables.edit("team", tables.values("team", "id")[0], None)
    tables.save(define("team", {"title": {"type": "text", "renamedFrom": "name"}, "size": "number"}))
    records = {"title": "A2", "size": 1}, {"title": "B2", "size": 2}
    assert tables.seed(teams(*records, externalId="size", name="other")) == (0, 1, 1)
    assert tables.values("team", "title") == ["B2"]


def test_a_new_row_follows_a_renamed_parent_and_is_left_out_with_a_deleted_one(tables):
    tables.seed(teams(A, B))
    a, b = tables.values("team", "id")
    tables.edit("team", a, {"name": "Renamed"})
    tables.edit("team", b, None)
    staff = workers({"email": "a@x.co", "team": "A"}, {"email": "b@x.co", "team": "B"})
    assert tables.seed(staff, teams(A, B, C | {"head": "b@x.co"})) == (2, 0, 3)
    assert (tables.values("worker", "team"), tables.values("team", "head")) == ([a], [None, None])
    assert tables.seed(workers({"email": "c@x.co", "team": "A"}), package="q") == (1, 0, 0)
    assert tables.values("worker", "team") == [a, a]


@pytest.mark.parametrize(
    ("mode", "report", "sizes"),
    [
        ("upsert", (1, 1, 0), [1, 1]),
        ("update", (0, 1, 1), [1]),
        ("ignore", (1, 0, 1), [9, 1]),
        ("insert", (2, 0, 0), [9, 1, 1]),
        ("replace", (2, 0, 0), [9, 1, 1]),
    ],
)
def test_each_mode_acts_once(tables, mode, report, sizes):
    tables.add("team", {"name": "A", "size": 9})
    tables.add("team", {"name": "B", "size": 9}, "t2")
    assert tables.seed(teams(A, B, mode=mode)) == report
    assert tables.seed(teams(A, B, mode=mode), again=True) == (0, 0, 2)
    assert tables.values("team", "size", "t1") == sizes


def test_records_without_a_key_are_not_added_twice(tables):
    assert tables.seed(teams({"size": 1}, {"size": 1})) == (2, 0, 0)
    assert tables.seed(teams({"size": 3}, {"size": 1}, {"size": 1})) == (1, 0, 2)
    assert tables.seed(teams({"size": 4}, {"size": 1}, {"size": 1})) == (0, 1, 2)
    assert tables.values("team", "size") == [1, 1, 4]


def test_a_composite_key_may_hold_a_lookup(tables):
    tables.add("worker", {"name": "W", "team": tables.add("team", A)})
    staff = [{"name": "W", "team": team, "email": f"{team}@x.co"} for team in "AB"]
    assert tables.seed(workers(*staff, externalId=["team", "name"]), teams(B)) == (2, 1, 0)
    assert tables.values("worker", "email") == ["A@x.co", "B@x.co"]


def test_a_stated_id_goes_to_the_first_organization_and_lookups_find_it_in_both(tables):
    seeds = teams(A | {"id": "team_a"}), workers({"email": "w@x.co", "team": "team_a"})
    tables.seed(*seeds)
    tables.seed(*seeds, organization="t2")
    assert tables.values("worker", "team", "t1") == ["team_a"]
    assert tables.values("worker", "team", "t2") == tables.values("team", "id", "t2") != ["team_a"]


def test_seeds_compute_values_set_read_only_fields_and_skip_state_machines(tables, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: 1_586_340_000_000)
    fields = {
        "day": "date",
        "by": "user",
        "more": "json",
        "state": {"type": "text", "readonly": True},
        "n": "autonumber",
    }
    machine = {"type": "state_machine", "field": "state", "transitions": {}, "initialStates": ["new"]}
    tables.save(define("task", fields, validations=[machine]))
    record = {"day": cel("now()"), "by": cel("os.user.id"), "more": {"at": [cel("daysAgo(1)")]}, "state": "done"}
    record |= {"n": "0041", "created_at": "2001-01-01T00:00:00Z", "organization_id": "t2"}
    tables.seed({"object": "task", "records": [record, {}]})
    first, second = tables.records("task", "t1")
    assert (first["day"], first["by"], first["more"]) == ("2020-04-08", "u1", {"at": ["2020-04-07T00:00:00.000Z"]})
    assert (first["state"], first["created_at"], second["n"]) == ("done", "2001-01-01T00:00:00.000Z", "0042")


def test_a_seed_row_sees_its_parent(tables):
    needed = {"type": "text", "requiredWhen": "parent.size > 1"}
    tables.save(define("desk", {"team": {"type": "master_detail", "reference": "team"}, "note": needed}))
    desks = {"object": "desk", "records": [{"team": "A"}, {"team": "B"}]}
    assert bad_rows(tables, desks, teams(A, B | {"size": 2})) == [("desk.records[1].note", "required")]


def test_seeds_with_nowhere_to_go_are_skipped(tables):
    assert tables.seed(teams(A), {"object": "sys_user", "records": [{}]}, organization=None) == (0, 0, 2)
    assert tables.seed(teams(A, env=["dev"])) == (0, 0, 1)


def test_bad_rows_are_named_and_nothing_is_stored(tables):
    assert bad_rows(tables, teams(A, B | {"size": "big"}, C | {"colour": 1})) == [
        ("team.records[1].size", "invalid_number"),
        ("team.records[2].colour", "unknown_field"),
    ]
    assert bad_rows(tables, workers({"team": "Z"}, {"team": {"a": 1}})) == [
        (f"worker.records[{place}].team", "reference_not_found") for place in (0, 1)
    ]
    assert bad_rows(tables, teams(A | {"size": cel("1 / 0")})) == [("team.records[0].size", "invalid_type")]
    assert bad_rows(tables, teams(A, externalId="code")) == [("team.externalId", "unknown_field")]
    twins = workers(*[{"email": "w@x.co", "team": "A"}] * 2, mode="insert")
    assert bad_rows(tables, teams(A), twins) == [("worker.records[1].email", "unique_violation")]
    assert tables.records("team") == []


def test_a_row_is_held_to_the_rules_of_a_request(tables):
    for unreachable in ("a/b", "query", ".."):
        assert bad_rows(tables, teams(A | {"id": unreachable})) == [("team.records[0].id", "invalid_type")]
    assert bad_rows(tables, teams(A | {"id": "t"}, B | {"id": "t"})) == [("team.records[1].id", "unique_violation")]

    tables.save(define("desk", {"name": "text", "team": lookup("team", defaultValue="t")}))
    desks = {"object": "desk", "records": [{"name": "Front"}]}
    assert bad_rows(tables, desks) == [("desk.records[0].team", "reference_not_found")]
    tables.seed(desks, teams(A | {"id": "t"}))
    assert tables.values("desk", "team") == ["t"]


def test_an_integer_id_stands_for_its_text(tables):
    seeds = teams(A | {"id": 7}), workers({"email": "w@x.co", "team": 7})
    assert (tables.seed(*seeds), tables.seed(*seeds)) == ((2, 0, 0), (0, 0, 2))
    tables.seed(workers({"email": "v@x.co", "team": 7}), package="q")
    assert (tables.values("team", "id"), tables.values("worker", "team")) == (["7"], ["7", "7"])


def test_a_load_sets_no_more_passwords_than_a_request(tables):
    tables.save(define("login", {"name": "text", "pin": "password"}))
    rows = [{"name": str(number), "pin": "1234"} for number in range(limits.HASHES_PER_CHANGE + 1)]
    [issue] = refused(tables.seed, {"object": "login", "records": rows}, reason=Reason.INVALID_REQUEST)
    assert issue["code"] == "limit"
    assert tables.seed({"object": "login", "records": rows[1:]}) == (limits.HASHES_PER_CHANGE, 0, 0)


def test_rules_and_conditions_see_summaries_as_in_a_request(tables):
    rule = {"name": "sized", "type": "script", "condition": "record.size < record.lines"}
    bill = define("bill", {"name": "text", "size": "number", "lines": summary("line", "count")}, validations=[rule])
    note = {"type": "text", "requiredWhen": "parent.lines >= 2"}
    tables.save(bill, define("line", {"bill": master("bill"), "note": note}))

    def load(size, lines):
        return {"object": "bill", "records": [A | {"size": size}]}, {
            "object": "line",
            "records": [{"bill": "A"}] * lines,
        }

    assert bad_rows(tables, *load(5, 3)) == [("line.records[2].note", "required")]
    tables.seed(*load(5, 2))
    for size, stored in ((2, 2), (1, 2)):
        tables.seed(*load(size, 2))
        assert tables.values("bill", "size") == [stored]
