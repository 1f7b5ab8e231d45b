import pytest

TASK = {"sharingModel": "public_read_write", "fields": {"name": {"type": "text"}, "rank": {"type": "number"}}}
NAMES = [f"task {number:02}" for number in range(11)]


@pytest.mark.parametrize("page_size", [1, 3])
@pytest.mark.parametrize(
    "write",
    [
        lambda records, task: None,
        lambda records, task: records.delete("task", task["id"]),
        lambda records, task: records.update("task", task["id"], {"rank": 100}),
        lambda records, task: records.update("task", task["id"], {"name": "done"}),
        lambda records, task: task["name"] == "task new" or records.create("task", {"name": "task new", "rank": -1}),
    ],
    ids=["nothing", "deleted", "moved to the end", "no longer matching", "others come before"],
)
def test_a_sorted_query_gives_each_record_once_whatever_is_done_with_those_it_gave(tenon, write, page_size):
    tenon.items.save("object", "task", TASK)
    for rank, name in enumerate(NAMES):
        tenon.records.create("task", {"name": name, "rank": rank})
    given = []
    for task in tenon.records.query("task", {"name": {"$ne": "done"}}, fields="name", sort="rank", page_size=page_size):
        assert task.keys() == {"id", "name"}
        given.append(task["name"])
        write(tenon.records, task)
    assert [name for name in given if name != "task new"] == NAMES
