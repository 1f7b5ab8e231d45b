"""The catalog in a backup."""

from functools import partial

from sqlalchemy.engine import Connection

from tenon_marketplace import tables
from tenon_marketplace.catalog import VERSIONS, seal_artifacts
from tenon_model import jsontext
from tenon_store.backup.parts import MigratedTables, Part
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.resealing import SealedColumn
from tenon_store.sealed_artifacts import resealed, seal


class CatalogPart(Part):
    """The catalog's tables in a backup."""

    name = "catalog"
    schemas = (MigratedTables("catalog", VERSIONS, tables.schema),)

    def reseal(self, database: Database, cipher: Cipher) -> int:
        key = tables.artifacts.primary_key.columns.keys()
        return SealedColumn(tables.artifacts.name, key, "body", partial(resealed, cipher=cipher)).reseal_all(database)

    def renew(self, tx: Connection, cipher: Cipher) -> None:
        seal_artifacts(tx, lambda artifact: jsontext.dump(seal(jsontext.load(artifact), cipher)))
