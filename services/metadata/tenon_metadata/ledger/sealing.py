"""Encrypts the passwords and secrets that stored seeds hold as written: in entries, history and drafts."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_metadata.ledger import tables
from tenon_metadata.ledger.contents import resealed
from tenon_metadata.ledger.entries import Content
from tenon_metadata.ledger.head import lock_head, renew_epoch
from tenon_model import jsontext
from tenon_model.items.seed_secrets import secret_fields
from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS, Key
from tenon_store.checkpoints import await_checkpoint
from tenon_store.cipher import Cipher
from tenon_store.database import Database


def seal_at_start(database: Database, cipher: Cipher) -> None:
    """For what version 0.1.0 stored. It runs at each start, since a database's own backup can bring that back."""
    with database.write() as tx:
        lock_head(tx)
        if not seal_all(tx, cipher):
            return
        renew_epoch(tx)
        tx.commit()
    await_checkpoint(database)


def seal_all(tx: Connection, cipher: Cipher) -> bool:
    """`seal_stored`, for every field that was ever secret."""

    @cache
    def ever_secret(object_name: str) -> set[str]:
        return secret_fields_in(
            body
            for table in (tables.history, tables.drafts)
            for body in tx.scalars(
                sa.select(table.c.body).where(table.c.name == object_name, table.c.type.in_(OBJECT_PARTS))
            )
            if body
        )

    return seal_stored(tx, cipher, ever_secret)


def seal_stored(tx: Connection, cipher: Cipher, fields_of: Callable[[str], Collection[str]]) -> bool:
    """Whether anything changed. Version tokens change too, since the old ones would let a guess be tested."""
    changed: defaultdict[Key, dict[str, Content]] = defaultdict(dict)
    for key, content in _stored_seeds(tx):
        if fields := fields_of(object_of(content)):
            sealed = resealed(key, content, cipher, fields)
            if sealed.text != content.text:
                changed[key][content.checksum] = sealed
    for key, contents in changed.items():
        for old, new in contents.items():
            for table in (tables.entries, tables.history, tables.drafts):
                update = table.update().filter_by(**key._asdict())
                tx.execute(
                    update.filter_by(checksum=old).values(body=new.text, checksum=new.checksum, secrets=new.secrets)
                )
                for column in {"previous_checksum", "base_checksum"}.intersection(table.c.keys()):
                    tx.execute(update.filter_by(**{column: old}).values({column: new.checksum}))
    return bool(changed)


def secret_fields_in(definitions: Iterable[str]) -> set[str]:
    likely = (text for text in definitions if '"password"' in text or '"secret"' in text or '"internal"' in text)
    return {name for text in likely for name in secret_fields(_document(text))}


def object_of(seed: Content) -> str:
    return object_named_in(_document(seed.text))


def object_named_in(seed: Document) -> str:
    name = seed.get("object")
    return name if isinstance(name, str) and name.isidentifier() else ""


def _stored_seeds(tx: Connection) -> Iterator[tuple[Key, Content]]:
    """A live entry is also its latest version in the history. One key at a time, since seeds can be large."""
    for table in (tables.history, tables.drafts):
        keys = sa.select(*(table.c[name] for name in Key._fields)).filter_by(type="seed").distinct()
        for key in [Key(*row) for row in tx.execute(keys)]:
            versions = sa.select(table.c.body, table.c.checksum, table.c.secrets).filter_by(**key._asdict())
            yield from ((key, Content(*row)) for row in tx.execute(versions).all() if row.body)


def _document(text: str) -> Document:
    """Empty for a damaged one, which the diagnostics name."""
    with suppress(ValueError):
        if isinstance(document := jsontext.load(text), dict):
            return document
    return {}
