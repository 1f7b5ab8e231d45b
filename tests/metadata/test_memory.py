import gc
import tracemalloc

from tests.support.stack import ok

DESCRIPTION = "x" * 100_000  # a dozen versions of this fill each cache that is keyed by a definition
EDITS = 14


def test_memory_levels_off_while_an_object_is_edited_and_read(start_stack):
    operator = start_stack().operator
    thing = {"description": DESCRIPTION, "sharingModel": "private", "fields": {"name": {"type": "text"}}}

    def held_after_edits(first):
        for number in range(first, first + EDITS):
            ok(operator.put("/meta/object/thing", thing | {"label": f"Thing {number}"}))
            assert f"Thing {number}" in operator.get("/meta/object/thing").text
            ok(operator.get("/data/thing"))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        filled, later, last = map(held_after_edits, (100, 200, 300))
    finally:
        tracemalloc.stop()
    # A leak shows in both rounds, and the doubling of one of the interpreter's own tables in one.
    assert min(later - filled, last - later) / EDITS < 3_000
