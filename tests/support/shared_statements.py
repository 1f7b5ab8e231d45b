"""SQLAlchemy compiles each statement once for each engine, and every test has new engines. Here they share the work."""

import sqlalchemy as sa
from sqlalchemy.util import LRUCache


class _ByKindOfDialect:
    """A `compiled_cache`. Its keys begin with the engine's own dialect, and Tenon's of one kind are all alike."""

    def __init__(self):
        self._compiled = LRUCache(1000)

    def get(self, key):
        return self._compiled.get((type(key[0]), key[0].paramstyle, *key[1:]))

    def __setitem__(self, key, compiled):
        self._compiled[type(key[0]), key[0].paramstyle, *key[1:]] = compiled


def share_compiled_statements():
    create_engine, options = sa.create_engine, {"compiled_cache": _ByKindOfDialect()}
    sa.create_engine = lambda *arguments, **more: create_engine(*arguments, **more, execution_options=options)
