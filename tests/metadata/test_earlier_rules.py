"""What an earlier version stored and today's rules refuse."""

import pytest

from tests.support.items import P, add_row, an_artifact, an_object, install, problems, put, rows, save
from tests.support.released import earlier_rules, store_row
from tests.support.stack import ok, refused


def line(behavior, **fields):
    return an_object("line", bill={"type": "master_detail", "reference": "bill", "deleteBehavior": behavior}, **fields)


def an_app(behavior, version="1.0.0", **fields):
    return an_artifact(P, version, objects=[an_object("bill", **fields), line(behavior)])


@pytest.mark.parametrize("options", [{}, {"mode": "draft"}])
def test_a_new_rule_refuses_a_save(operator, options):
    save(operator, "object", an_object("bill"))
    error = refused(put(operator, "object", line("set_null"), **options), 422, "INVALID_METADATA")
    assert [issue["path"] for issue in error["issues"]] == ["fields.bill.deleteBehavior"]


def test_a_new_rule_refuses_an_install(operator):
    refused(operator.post("/marketplace/install-local", {"manifest": an_app("set_null")}), 422, "INVALID_METADATA")


def test_a_stored_item_is_served_and_listed_and_blocks_no_other_commit_until_it_is_mended(stack, operator):
    save(operator, "object", an_object("bill"))
    with earlier_rules(stack):
        save(operator, "object", line("set_null"))
    bill = add_row(operator, "bill", name="March")
    store_row(stack, "line", name="Tea", bill=bill["id"])

    refused(operator.delete(f"/data/bill/{bill['id']}"), 409, "DELETE_RESTRICTED")
    assert [row["name"] for row in rows(operator, "line")] == ["Tea"]
    diagnostics = ok(operator.get("/meta/diagnostics"))
    assert (diagnostics["rejected"], [entry["name"] for entry in diagnostics["entries"]]) == (0, ["line"])
    [problem] = problems(stack)
    assert "fields.bill.deleteBehavior" in problem

    save(operator, "object", an_object("bill", total="number"))
    refused(put(operator, "object", line("set_null", size="number")), 422, "INVALID_METADATA")
    save(operator, "object", line("cascade"))
    assert problems(stack) == []


def test_an_installed_app_starts_again_from_its_artifact_and_upgrades_its_other_items(stack, operator):
    with earlier_rules(stack):
        install(operator, an_app("set_null"))
    stack.restart(artifacts=[an_app("set_null")])
    install(operator, an_app("set_null", "1.1.0", total="number"))
    assert add_row(operator, "bill", total=3)["total"] == 3
    assert len(problems(stack)) == 1
