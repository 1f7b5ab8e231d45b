from contextlib import closing

import pytest

from tests.support.backups import SECRET_KEY, Place
from tests.support.records import column, define
from tests.support.stack import Stack, ok


@pytest.mark.empty_database
def test_a_restore_keeps_the_request_ids_of_exactly_the_writes_that_it_keeps(start_stack, database_url, tmp_path):
    def create(stack, name):
        return ok(stack.operator.post("/data/gadget", {"name": name}, headers={"Idempotency-Key": name}), 201)

    original, copy = start_stack(OS_SECRET_KEY=SECRET_KEY), Place(tmp_path / "copy", database_url)
    define(original, "gadget", {"name": "text"})
    first = create(original, "Anvil")
    Place(original.folder).run("backup", tmp_path / "backup")
    create(original, "Bell")

    copy.run("restore", tmp_path / "backup")
    with closing(Stack(copy.folder, database_url, OS_SECRET_KEY=SECRET_KEY)) as restored:
        assert create(restored, "Anvil") == first
        create(restored, "Bell")
        assert sorted(column(restored.operator, "gadget")) == ["Anvil", "Bell"]
