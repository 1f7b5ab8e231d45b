"""TranslationService."""

from tenon.metadata.v1 import translations_pb2 as pb
from tenon.metadata.v1.items_pb2 import ListItemsRequest as ReadItemsRequest
from tenon.metadata.v1.ledger_pb2 import Position
from tenon.registry.v1.registry_pb2 import ListItemsRequest
from tenon_metadata.environment import Environment
from tenon_metadata.ledger.head import current_position
from tenon_metadata.servicers.reading import ItemReads
from tenon_model import jsontext
from tenon_model.items import translations
from tenon_model.items.reference_sites.walk import dig
from tenon_model.jsontext import Document
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json

_DEFAULT_LOCALE = "en"


class TranslationServicer:
    """The handlers of TranslationService."""

    def __init__(self, environment: Environment) -> None:
        self._environment, self._items = environment, ItemReads(environment)
        self._latest: tuple[Position | None, list[str]] = (None, [])

    def list_locales(self, request: pb.ListLocalesRequest, call: Call) -> pb.ListLocalesResponse:
        codes = dict.fromkeys([_DEFAULT_LOCALE, *self._locales()])
        return pb.ListLocalesResponse(
            locales=[pb.Locale(code=code, label=code, is_default=code == _DEFAULT_LOCALE) for code in codes]
        )

    def get_translations(self, request: pb.GetTranslationsRequest, call: Call) -> pb.GetTranslationsResponse:
        texts = self._texts(request.locale, call) if call.caller.user_id else {}
        return pb.GetTranslationsResponse(locale=request.locale, translations=to_json(texts))

    def get_field_labels(self, request: pb.GetFieldLabelsRequest, call: Call) -> pb.GetFieldLabelsResponse:
        labels = dig(self._texts(request.locale, call), "objects", request.object, "fields")
        return pb.GetFieldLabelsResponse(object=request.object, locale=request.locale, labels=to_json(labels or {}))

    def get_localization(self, request: pb.GetLocalizationRequest, call: Call) -> pb.Localization:
        if not call.caller.user_id:
            return pb.Localization()
        return pb.Localization(authenticated=True, timezone=call.caller.timezone or "UTC")

    def _texts(self, locale: str, call: Call) -> Document:
        """Of the items as the caller reads them, and so without their hidden fields."""
        items = self._items.list_items(ReadItemsRequest(type="translation"), call).items
        return translations.texts_for(translations.by_locale(jsontext.load(items.text)), locale)

    def _locales(self) -> list[str]:
        head, latest = current_position(self._environment.database), self._latest
        if latest[0] != head:
            listed = self._environment.registry.ListItems(
                ListItemsRequest(at=head, type="translation", public_form=True)
            )
            self._latest = latest = head, sorted(translations.by_locale(jsontext.load(listed.items.text)))
        return latest[1]
