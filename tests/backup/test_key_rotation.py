import re
import threading
from contextlib import closing, suppress
from itertools import count

import pytest

from tenon_cli import key_rotation
from tenon_model.errors import BootError
from tenon_store.cipher import Cipher, WrongKeyError
from tenon_store.database import Database
from tenon_store.keyring import Keyring
from tests.support import artifacts
from tests.support.backups import SECRET_KEY, Place
from tests.support.deliveries import subscribe
from tests.support.events import read_events
from tests.support.items import add_row, an_object, rows, save
from tests.support.jobs import progress, start_import
from tests.support.processes import eventually
from tests.support.receivers import Receiver
from tests.support.record_flows import a_step, on_change, runs_of
from tests.support.stack import PASSWORD, Stack, ok

ROTATE = ("admin", "rotate-key", "--grace", "0")
ONCE = {"idempotency-key": "once"}
HOLDERS = {
    *("ledger_entries", "ledger_history", "ledger_drafts", "catalog_artifacts", "storage_requests", "job_chunks"),
    *("flow_runs", "webhooks", "identity_factors", "safe"),
}


def place_of(stack):
    place = Place(stack.folder, stack.environment["OS_DATABASE_URL"])
    place.settings["OS_SECRET_KEY"] = stack.environment.get("OS_SECRET_KEY")
    return place


def opened_by(key, place):
    """The texts that the key decrypts, by table. Record tables go by their object's name."""
    cipher, found = Cipher(key), {}
    for table, lines in place.contents().items():
        for sealed in re.findall(r"[A-Za-z0-9+/]{38,}={0,2}", " ".join(lines)):
            with suppress(WrongKeyError, ValueError):
                text = cipher.unseal(sealed)
                found.setdefault("safe" if "safe" in table else table, set()).add(text)
    return found


def furnish(stack, receiver):
    operator = stack.operator
    save(operator, "object", an_object("safe", code="number", pin="secret"))
    ok(operator.post("/data/safe", {"name": "first", "code": 7, "pin": "1234"}, headers=ONCE), 201)
    save(operator, "object", an_object("safe", code="secret", pin="secret"))
    source = {"name": "erp", "driver": "postgres", "config": {"password": "hunter2"}}
    save(operator, "datasource", source)
    save(operator, "datasource", source | {"config": {"password": "hunter3"}}, mode="draft")
    items = {"objects": [an_object("shop_item")], "data": [artifacts.seed("shop_item", {"name": "pen"})]}
    artifacts.stock(operator, artifacts.artifact("shop", **items))
    save(operator, "object", an_object("note"))
    job = start_import(operator, "note", [{"name": ["no text"]}])
    eventually(lambda: progress(operator, job)[0] == "succeeded")
    on_change(stack, "pause", "note", "after-create", a_step("screen", waitForInput=True))
    add_row(operator, "note", name="waits")
    subscribe(operator, receiver)
    ok(operator.post("/auth/two-factor/enable", {"password": PASSWORD}))
    return eventually(lambda: runs_of(operator, "pause", status="paused"))[0]


def test_a_rotation_under_a_serving_tenon_leaves_nothing_to_the_old_key_and_loses_nothing(stack, operator, tmp_path):
    place, old = place_of(stack), stack.node.folder.secret_key()
    with Receiver() as receiver:
        run = furnish(stack, receiver)
        before, (_, cursor) = opened_by(old, place), read_events(operator)
        version = operator.get("/meta/datasource/erp").headers["etag"]
        assert before.keys() >= HOLDERS
        place.run("backup", tmp_path / "earlier")

        retired = place.run(*ROTATE)["retiredKeyFile"]

        assert opened_by(old, place) == {}
        assert opened_by(stack.node.folder.secret_key(), place) == before
        assert operator.get("/meta/datasource/erp").headers["etag"] == version
        repeated = operator.post("/data/safe", {"name": "first", "code": 7, "pin": "1234"}, headers=ONCE)
        assert (repeated.status_code, len(rows(operator, "safe"))) == (201, 1)
        assert ok(operator.post(f"/automation/pause/runs/{run['id']}/resume", {}))["status"] == "completed"
        add_row(operator, "note", name="later")
        assert receiver.wait_for("/hook")[0].json["after"]["name"] == "later"
        assert len(read_events(operator, cursor)[0]) == 1
    ok(artifacts.request(operator, "shop"))
    assert [each["name"] for each in rows(operator, "shop_item")] == ["pen"]
    ok(operator.post("/meta/object/safe/rollback", {"toVersion": 1}))
    assert rows(operator, "safe")[0]["code"] == 7
    assert opened_by(old, place) == {}

    place.run("backup", tmp_path / "later")
    place.run("restore", tmp_path / "earlier", "--verify", OS_SECRET_KEY_FILE=retired)
    place.run("restore", tmp_path / "later", "--verify")
    assert "key" in place.refusal("restore", tmp_path / "later", "--verify", OS_SECRET_KEY=old)
    assert str(retired).rpartition("/")[2] in place.refusal("restore", tmp_path / "earlier", "--verify")
    with pytest.raises(BootError, match="another secret key"):
        stack.restart(OS_SECRET_KEY=old)


def test_writes_during_a_rotation_are_all_kept(stack, operator):
    save(operator, "object", an_object("safe", pin="secret"))
    ids, place = [add_row(operator, "safe", pin="0")["id"] for _ in range(5)], place_of(stack)
    old, latest, done = stack.node.folder.secret_key(), {}, threading.Event()

    def write():
        for number in count():
            ok(operator.patch(f"/data/safe/{(each := ids[number % 5])}", {"pin": str(number)}))
            latest[each] = str(number)
            if done.is_set() and number >= 4:
                return

    (writer := threading.Thread(target=write)).start()
    try:
        for _ in range(2):
            place.run("admin", "rotate-key", "--grace", "0.5")
    finally:
        done.set()
        writer.join()
    assert opened_by(old, place) == {}
    assert opened_by(stack.node.folder.secret_key(), place)["safe"] == set(latest.values())


class Killed(BaseException):
    pass


def test_a_rotation_that_is_killed_at_any_step_still_starts_and_goes_on(start_stack, monkeypatch, tmp_path):
    stack = start_stack()
    save(stack.operator, "object", an_object("safe", pin="secret"))
    place, pins, steps = place_of(stack), set(), []

    def failing(function):
        def step(*arguments, **keywords):
            if steps and threading.current_thread() is threading.main_thread() and not steps.pop():
                raise Killed
            return function(*arguments, **keywords)

        return step

    monkeypatch.setattr(key_rotation, "write_secret", failing(key_rotation.write_secret))
    monkeypatch.setattr(key_rotation.head, "set_keys", failing(key_rotation.head.set_keys))
    monkeypatch.setattr(Database, "try_checkpoint", failing(Database.try_checkpoint))
    monkeypatch.setattr(Cipher, "resealed", failing(Cipher.resealed))
    refusals = 0
    for survived in count():
        old, steps[:] = stack.node.folder.secret_key(), [False] + [True] * survived
        with suppress(Killed):
            place.run(*ROTATE)
        if steps:
            break
        stack.restart()
        if len(pins) < 2:
            pins.add(pin := f"pin {survived}")
            add_row(stack.operator, "safe", pin=pin)
        if Keyring.parse(key := stack.node.folder.secret_key()).step % 3 == 2 and not refusals:
            assert "being rotated" in place.refusal("backup", tmp_path / "never")
            refusals += 1
        assert opened_by(key, place)["safe"] == pins
        place.run(*ROTATE)
        assert (opened_by(old, place), opened_by(stack.node.folder.secret_key(), place)["safe"]) == ({}, pins)
    assert (survived > 10, refusals) == (True, 1)


def test_a_key_in_a_variable_is_rotated_in_three_steps(start_stack, tmp_path):
    stack = start_stack(OS_SECRET_KEY=SECRET_KEY)
    save(stack.operator, "object", an_object("safe", pin="secret"))
    for step in range(3):
        add_row(stack.operator, "safe", pin=str(step))
        answer = place_of(stack).run(*ROTATE)
        assert answer["done"] == (step == 2)
        stack.restart(OS_SECRET_KEY=(key := answer["secretKey"]))
    assert opened_by(SECRET_KEY, place_of(stack)) == {}
    place_of(stack).run("backup", tmp_path / "backup")
    (copy := Place(tmp_path / "copy")).run("restore", tmp_path / "backup", OS_SECRET_KEY=key)
    with closing(Stack(copy.folder, OS_SECRET_KEY=key)):
        assert opened_by(key, copy)["safe"] == {"0", "1", "2"}


def test_a_process_follows_only_a_later_key_of_its_own_environment(tmp_path):
    first = Keyring.parse(SECRET_KEY)
    later, foreign = (each.advanced().advanced().advanced() for each in (first, Keyring.parse("another key")))
    cipher, file = Cipher(SECRET_KEY, tmp_path / "key"), tmp_path / "key"
    for written, followed in ((foreign, first), (later, later), (first, later)):
        (tmp_path / "new").write_text(written.dump())
        (tmp_path / "new").replace(file)
        assert cipher.key_fingerprint == Cipher(followed.dump()).key_fingerprint
