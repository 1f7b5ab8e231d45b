"""What an object's records can be sorted by."""

from tenon_model import jsontext
from tenon_model.caching import cached
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import FIELD_TYPES, MASKED, STRUCTURED
from tenon_model.objects.system_fields import ID

_UNSORTABLE = MASKED | STRUCTURED


@cached(2, per_character=2)
def sortability(served: str) -> str:
    """From the text of a served object, to that of `{fields: {NAME: {sortable}}}`."""
    sortable = {name: _sorts(body) for name, body in jsontext.load(served)["fields"].items()} | {ID: True}
    return jsontext.dump({"fields": {name: {"sortable": verdict} for name, verdict in sortable.items()}})


def _sorts(field: Document) -> bool:
    """By its type alone, since a masked field may lack the rest."""
    kind, multiple = FIELD_TYPES[field["type"]].kind, FIELD_TYPES[field["type"]].multiple
    return kind not in _UNSORTABLE and not (field.get("multiple") if multiple is None else multiple)
