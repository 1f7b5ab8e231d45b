from contextlib import contextmanager
from unittest.mock import patch

import sqlalchemy as sa

from tenon_marketplace.catalog import Catalog
from tenon_metadata.writing import path
from tenon_metadata.writing.edit import Edit
from tenon_model.objects.values import MASK
from tenon_store import passwords
from tenon_store.tables import row_security
from tests.support.artifacts import artifact, package_id, release, request, seed, stock
from tests.support.backups import Place
from tests.support.items import P, an_object, create_package, install, item, problems, put, save, stored
from tests.support.stack import ok, refused

DOOR = an_object("shop_door", pin={"type": "password", "required": True}, token="secret", note="text")
FRONT = {"name": "Front", "pin": "PLAIN-1", "token": "PLAIN-a"}
BACK = {"name": "Back", "pin": "PLAIN-2", "token": "PLAIN-b"}
SHOP = package_id("shop")


def doors(*records):
    return {"name": "doors", **seed("shop_door", *records)}


def shop(version, *records):
    return artifact("shop", version, objects=[DOOR], data=[doors(*records)])


def masked(record):
    return record | {"pin": MASK, "token": MASK}


def holds_plain_text(stack):
    return "PLAIN" in str([stored(stack), stored(stack, "marketplace")])


def assert_rows(stack, *records):
    with stack.node.database("environment").read() as tx:
        row_security.admit_all(tx)
        [table] = [name for name in sa.inspect(tx).get_table_names() if name.startswith("shop_door")]
        found = tx.exec_driver_sql(f"SELECT * FROM {table}").mappings().all()
    rows = {row["name"]: row for row in ({key.rpartition("_")[0]: one for key, one in row.items()} for row in found)}
    assert rows.keys() == {record["name"] for record in records}
    for record in records:
        row = rows[record["name"]]
        assert passwords.hasher.verify(row["pin"], record["pin"])
        assert stack.node.cipher().unseal(row["token"]) == record["token"]


@contextmanager
def as_written():
    """As version 0.1.0 stored seeds."""
    with (
        patch.object(Edit, "secret_fields", lambda *_: set()),
        patch.object(path, "seal_stored", lambda *_: False),
        patch.object(Catalog, "_sealed", lambda _, text: text),
    ):
        yield


def test_a_seeded_password_reaches_its_row_and_is_neither_stored_nor_served_as_written(stack, operator):
    save(operator, "object", DOOR)
    first = save(operator, "seed", doors(FRONT))
    draft = save(operator, "seed", doors(BACK, masked(FRONT)), mode="draft")
    assert not holds_plain_text(stack)
    assert item(operator, "seed", "doors")["records"] == [masked(FRONT)]
    assert ok(operator.post("/meta/seed/doors/publish", headers={"If-Match": draft["version"]}))["commitId"]
    assert_rows(stack, FRONT, BACK)

    for same in (doors(BACK, FRONT), item(operator, "seed", "doors")):
        assert "commitId" not in save(operator, "seed", same)
    side = FRONT | {"name": "Side", "pin": "PLAIN-3"}
    save(operator, "seed", doors(side, masked(BACK)))
    assert_rows(stack, FRONT, BACK, side)
    assert ok(operator.post("/meta/seed/doors/rollback", {"toVersion": 1}))["version"] == first["version"]
    unknown = refused(put(operator, "seed", doors(masked(BACK))), 422, "INVALID_METADATA")
    assert [issue["path"] for issue in unknown["issues"]] == ["records[0].pin", "records[0].token"]
    assert not holds_plain_text(stack)


def test_a_release_installs_upgrades_and_reseeds_with_its_passwords(stack, operator):
    stock(operator, shop("1.0.0", FRONT), shop("2.0.0", FRONT, BACK))
    ok(request(operator, "shop", "1.0.0"))
    assert "commitId" not in install(operator, shop("1.0.0", FRONT))
    assert ok(release(operator, shop("1.0.0", FRONT)))["created"] is False
    ok(request(operator, "shop"))
    for row in ok(operator.get("/data/shop_door"))["records"]:
        ok(operator.delete(f"/data/shop_door/{row['id']}"))
    ok(operator.post(f"/marketplace/install-local/{SHOP}/reseed-sample-data"))
    assert_rows(stack, FRONT, BACK)
    assert not holds_plain_text(stack)


def test_an_export_leaves_them_out_and_erases_none_while_a_release_keeps_them(stack, operator):
    ok(operator.put(f"/packages/{SHOP}", shop("1.0.0", FRONT)))
    exported = ok(operator.get(f"/packages/{SHOP}/export"))
    assert exported["data"][0]["records"] == [{"name": "Front"}]
    assert [place["path"] for place in exported["omittedSecrets"]] == ["records[*].pin", "records[*].token"]
    assert "commitId" not in ok(operator.put(f"/packages/{SHOP}", exported))

    ok(operator.post(f"/packages/{SHOP}/publish"))
    ok(operator.delete(f"/packages/{SHOP}", dropStorage=True))
    ok(request(operator, "shop"))
    assert_rows(stack, FRONT)
    assert not holds_plain_text(stack)


def test_a_field_that_becomes_secret_leaves_no_value_in_any_version_of_its_seed(stack, operator):
    create_package(operator, P)
    save(operator, "object", an_object("shop_door", token="text"), P)
    for token, mode in (("PLAIN-a", "publish"), ("PLAIN-b", "publish"), ("PLAIN-c", "draft")):
        save(operator, "seed", doors({"name": "Front", "token": token}), P, mode=mode)
    save(operator, "object", an_object("shop_door", token="secret"), P)
    assert not holds_plain_text(stack)
    assert problems(stack) == []
    ok(operator.post("/meta/seed/doors/publish"))


def test_what_an_earlier_version_stored_as_written_is_encrypted_at_the_start(stack, operator):
    with as_written():
        stock(operator, shop("1.0.0", FRONT), shop("2.0.0", FRONT, BACK), shop("3.0.0", BACK, FRONT))
        ok(request(operator, "shop", "1.0.0"))
        upgrade = ok(request(operator, "shop", "2.0.0"))
        save(operator, "seed", doors(FRONT) | {"name": "more"}, mode="draft")
    assert holds_plain_text(stack)
    stack.restart()

    assert not holds_plain_text(stack)
    assert problems(stack) == []
    older, newer = ok(operator.get("/meta/seed/doors/history"))["events"]
    assert newer["parentHash"] == older["hash"]
    assert "commitId" not in install(operator, shop("2.0.0", FRONT, BACK))
    assert ok(release(operator, shop("2.0.0", FRONT, BACK)))["created"] is False
    ok(operator.post(f"/packages/{SHOP}/commits/{upgrade['commitId']}/revert"))
    assert item(operator, "seed", "doors")["records"] == [masked(FRONT)]
    ok(request(operator, "shop"))
    assert_rows(stack, FRONT, BACK)


def test_a_restore_under_a_running_tenon_encrypts_what_the_backup_holds_as_written(stack, database_url, tmp_path):
    with as_written():
        stock(stack.operator, shop("1.0.0", FRONT), shop("2.0.0", FRONT, BACK))
        ok(request(stack.operator, "shop", "1.0.0"))
    place, key = Place(stack.folder, database_url), stack.node.folder.secret_key()
    place.run("backup", tmp_path / "backup", OS_SECRET_KEY=key)
    place.run("restore", tmp_path / "backup", "--replace", OS_SECRET_KEY=key)

    assert not holds_plain_text(stack)
    assert not any(b"PLAIN" in file.read_bytes() for file in stack.folder.glob("*.db-wal"))
    operator = stack.sign_in()
    assert item(operator, "seed", "doors")["records"] == [masked(FRONT)]
    ok(request(operator, "shop"))
    assert_rows(stack, FRONT, BACK)
