"""An environment that lasts for one write, so that an install can be tried by the very code that will run it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_metadata.ledger.head import open_ledger
from tenon_metadata.writing.path import WritePath
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.tables import migrate_tables


@contextmanager
def scratch_path(registry: RegistryServiceStub, cipher: Cipher) -> Iterator[WritePath]:
    """The write path of an empty SQLite environment."""
    with TemporaryDirectory(prefix="tenon-") as folder, closing(Database(Path(folder, "scratch.db"))) as database:
        open_ledger(database, cipher)
        migrate_tables(database)
        yield WritePath(database, registry, cipher, None)
