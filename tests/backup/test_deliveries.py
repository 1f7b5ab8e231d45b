from contextlib import closing

import pytest

from tests.support.backups import SECRET_KEY, Place
from tests.support.deliveries import deliveries, subscribe
from tests.support.items import add_row
from tests.support.processes import eventually
from tests.support.receivers import Receiver
from tests.support.records import define
from tests.support.stack import Stack


@pytest.mark.empty_database
def test_a_delivery_that_waited_is_sent_from_the_restored_copy_under_its_id(start_stack, database_url, tmp_path):
    original, copy = start_stack(OS_SECRET_KEY=SECRET_KEY, OS_OUTBOUND="off"), Place(tmp_path / "copy", database_url)
    define(original, "note", {"name": "text"})
    with Receiver() as receiver:
        subscribe(original.operator, receiver)
        add_row(original.operator, "note", name="kept")
        [waiting] = eventually(lambda: deliveries(original.operator))
        Place(original.folder, None).run("backup", tmp_path / "backup")
        copy.run("restore", tmp_path / "backup")
        with closing(Stack(copy.folder, database_url, OS_SECRET_KEY=SECRET_KEY)):
            [got] = receiver.wait_for("/hook")
    assert (got.headers["webhook-id"], got.json["after"]["name"]) == (waiting["id"], "kept")
