"""The catalog in a backup."""

from sqlalchemy.engine import Connection

from tenon_marketplace import tables
from tenon_marketplace.catalog import VERSIONS, seal_artifacts
from tenon_model import jsontext
from tenon_store.backup.parts import Part, Schema
from tenon_store.cipher import Cipher
from tenon_store.sealed_artifacts import seal


class CatalogPart(Part):
    name = "catalog"
    schemas = (Schema("catalog", VERSIONS, tables.schema),)

    def renew(self, tx: Connection, cipher: Cipher) -> None:
        seal_artifacts(tx, lambda artifact: jsontext.dump(seal(jsontext.load(artifact), cipher)))
