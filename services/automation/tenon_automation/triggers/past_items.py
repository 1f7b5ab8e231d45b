"""Items as they were when an event was written, so that logic which was saved later does not fire for it."""

import grpc

from tenon.metadata.v1.ledger_pb2 import ReadPastRequest
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon_automation.definitions import Definitions
from tenon_model import jsontext
from tenon_model.caching import MEGABYTE, SizedCache, characters
from tenon_model.jsontext import Document


class PastItems:
    """The ledger's history of single items. Use it outside any transaction."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._ledger = LedgerServiceStub(channel)
        self._texts: SizedCache[tuple[str, str, str, int], tuple[str, ...]] = SizedCache(
            4 * MEGABYTE, lambda key, texts: characters(key) + characters(texts)
        )

    def at(self, definitions: Definitions, type_name: str, item: Document, revision: int) -> list[Document]:
        """What was live and switched on under the name of `item`, which is one of `definitions`."""
        if revision >= definitions.position.revision:
            return [item]
        request = ReadPastRequest(type=type_name, name=item["name"], revision=revision)
        texts = self._texts.get(
            (definitions.position.commit_id, type_name, item["name"], revision),
            lambda: tuple(each.text for each in self._ledger.ReadPast(request).items),
        )
        return [jsontext.load(text) for text in texts]
