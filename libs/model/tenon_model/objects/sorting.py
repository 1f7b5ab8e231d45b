"""What an object's records can be sorted by."""

from functools import lru_cache

from tenon_model import jsontext
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID


@lru_cache(maxsize=256)
def sortability(served: str) -> str:
    """From the text of a served object, to that of `{fields: {NAME: {sortable}}}`."""
    fields = (Field.of(name, body, "") for name, body in jsontext.load(served)["fields"].items())
    sortable = {field.name: field.comparable and not field.formula for field in fields} | {ID: True}
    return jsontext.dump({"fields": {name: {"sortable": verdict} for name, verdict in sortable.items()}})
