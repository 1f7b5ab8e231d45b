"""A rotation of the key during an export, and between a backup and its restore."""

from contextlib import ExitStack

import pytest

from tenon_records.transfer.organizations.exporting import Export
from tenon_store.database import Database
from tests.backup.test_key_rotation import ROTATE, place_of
from tests.support.items import add_row
from tests.support.leaving import python_client
from tests.support.people import new_user
from tests.support.records import define
from tests.support.sign_in import code_of, enrolled
from tests.support.stack import PASSWORD, ok, refused


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_rotation_waits_for_a_long_read_and_holds_no_writer_up(stack, operator, monkeypatch):
    define(stack, "safe", {"name": "text", "pin": "secret"})
    add_row(operator, "safe", pin="1234")
    written, try_checkpoint = [], Database.try_checkpoint
    with ExitStack() as reading:
        reading.enter_context(stack.node.database("environment").read()).exec_driver_sql(
            "SELECT * FROM ledger_entries"
        ).all()

        def noted(database):
            if not (is_done := try_checkpoint(database)):
                written.append(add_row(operator, "safe"))
                reading.close()
            return is_done

        monkeypatch.setattr(Database, "try_checkpoint", noted)
        place_of(stack).run(*ROTATE)
    assert written


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_an_export_reads_its_snapshot_with_the_key_of_that_time(stack, operator, tmp_path, monkeypatch):
    define(stack, "safe", {"name": "text", "pin": "secret"})
    add_row(operator, "safe", pin="1234")
    lines, old = Export._lines, stack.node.folder.secret_key()

    def after_a_rotation(*given):
        place_of(stack).run(*ROTATE)
        return lines(*given)

    monkeypatch.setattr(Export, "_lines", after_a_rotation)
    with python_client(stack) as tenon:
        assert tenon.organizations.export_to("org_default", tmp_path / "file").secrets == 1
    assert stack.node.folder.secret_key() != old


def test_second_factors_stay_usable_when_a_backup_of_the_earlier_key_is_restored(start_stack, tmp_path):
    stack = start_stack()
    ada, bob, place, old = (
        new_user(stack, "ada"),
        new_user(stack, "bob"),
        place_of(stack),
        stack.node.folder.secret_key(),
    )

    def answer(user, route, code):
        begun = ok(stack.client().post("/auth/sign-in/email", {"email": user.email, "password": PASSWORD}))
        return stack.client().post(f"/auth/two-factor/verify-{route}", {"challenge": begun["challenge"], "code": code})

    adas_app, adas_codes = enrolled(ada)
    place.run("backup", tmp_path / "earlier")
    bobs_app, bobs_codes = enrolled(bob)
    ok(answer(ada, "backup-code", adas_codes[0]))
    place.run(*ROTATE)
    stack.close()
    place.run("restore", tmp_path / "earlier", "--replace", OS_SECRET_KEY=old)
    stack.restart(OS_SECRET_KEY=old)

    ok(answer(ada, "totp", code_of(adas_app, 1)))
    assert "INVALID_CODE" in answer(ada, "backup-code", adas_codes[0]).text
    refused(answer(bob, "totp", code_of(bobs_app, 1)), 400, "INVALID_CODE")
    ok(answer(bob, "backup-code", bobs_codes[0]))
