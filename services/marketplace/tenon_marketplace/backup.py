"""The catalog in a backup."""

from tenon_marketplace import tables
from tenon_marketplace.catalog import VERSIONS
from tenon_store.backup.parts import Part, Schema


class CatalogPart(Part):
    name = "catalog"
    schemas = (Schema("catalog", VERSIONS, tables.schema),)
