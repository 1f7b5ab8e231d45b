"""The platform's objects, which no ledger entry holds."""

from functools import cache

from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1.items_pb2 import Standing
from tenon.registry.v1.registry_pb2 import ServedItem
from tenon_model import jsontext
from tenon_model.items.checksums import checksum
from tenon_model.objects.platform import PARENT_SWITCHES, PLATFORM_OBJECTS, may_be_parent
from tenon_registry.index import Index


@cache
def served(name: str) -> ServedItem:
    version = checksum("object", document := PLATFORM_OBJECTS[name])
    return ServedItem(
        standing=Standing(lock="full"), item=Json(text=jsontext.dump(document)), checksum=version, etag=version
    )


def parents_of(index: Index, name: str) -> list[str]:
    """The objects whose records its rows may belong to."""
    names = sorted({entry.key.name for entry in index.of_type("object")}) if name in PARENT_SWITCHES else []
    return [each for each in names if (found := index.effective(each)) and may_be_parent(found.document, name)]
