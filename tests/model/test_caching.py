from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_model.caching import MEGABYTE, SizedCache, cached


def lengths(worked):
    @cached(1, per_character=1)
    def length(text):
        worked.append(text[0])
        return len(text)

    return length


def test_the_least_recently_used_entry_makes_room():
    worked = []
    length = lengths(worked)
    assert [length(letter * 400_000) for letter in "abacab"] == [400_000] * 6
    assert worked == ["a", "b", "c", "b"]


def test_an_entry_larger_than_the_cache_is_kept_alone():
    worked = []
    length, huge = lengths(worked), "h" * 2 * MEGABYTE
    assert [length(text) for text in ("a", huge, huge, "a")] == [1, len(huge), len(huge), 1]
    assert worked == ["a", "h", "a"]


def test_none_is_kept_and_an_exception_is_not():
    cache = SizedCache(MEGABYTE, lambda *_: 0)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    assert cache.get("key", lambda: None) is None
    assert cache.get("key", lambda: "again") is None


def test_threads_that_evict_each_others_entries_get_their_own_values():
    cache = SizedCache(4_000, lambda *_: 0)

    def read(step):
        return all(cache.get(n * step % 23, lambda n=n: n * step % 23) == n * step % 23 for n in range(5_000))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(read, (1, 2, 3, 5)))
