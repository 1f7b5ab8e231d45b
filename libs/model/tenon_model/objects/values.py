"""Checks a value against its field, and gives it the one form in which it is stored and served."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal, InvalidOperation
from email.utils import parsedate_to_datetime
from typing import Any, Final

from tenon_model import jsontext, limits, links, numbers
from tenon_model.clock import instant_text
from tenon_model.errors import quoted
from tenon_model.objects import contacts
from tenon_model.objects.field_types import MASKED, TEXTS, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.value_domains import VALUE_DOMAINS

MASK: Final = "••••••••"
"""What a password or secret reads as. Writing it back keeps the stored value."""
DAY: Final = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
"""How a date is written."""

_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_TIME = re.compile(r"([01][0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9])(\.[0-9]{1,9})?)?")
_UTC = re.compile(r"(?:Z|[+-]00:?00)\Z")
_INSTANT = re.compile(rf"{DAY.pattern}(?:[T ]{_TIME.pattern} ?(?:Z|[+-][0-9]{{2}}(?::?[0-9]{{2}})?)?)?")
_MAIL_DATE = re.compile(
    r"(?:[A-Z]{3}, )?[0-9]{1,2} [A-Z]{3} [1-9][0-9]{3} [0-9]{2}:[0-9]{2}(?::[0-9]{2})? (?:GMT|UTC|[+-][0-9]{4})"
)
_PAST_THE_SECOND = re.compile(r"\.0*+[1-9]")
_FILE = re.compile(r"[A-Za-z0-9_-]{1,64}")
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_ADDRESS = ("street", "city", "state", "postalCode", "country", "countryCode", "formatted")
_KEEPS_BLANKS = {Kind.TEXT, Kind.JSON}


class BadValueError(Exception):
    """A value that does not fit its field.

    `message` follows the field's name, and never quotes a value that could be a secret.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def is_missing(value: Any) -> bool:
    return value is None or value == [] or (isinstance(value, str) and not value.strip())


def checked(field: Field, value: Any) -> Any:
    """The value as it is stored. Raises BadValueError."""
    value = normalised(field, value)
    if value is not None:
        check_limits(field, value)
    return value


def normalised(field: Field, value: Any) -> Any:
    """Checks the type alone. Blank text is null, unless the field holds text."""
    if value is None or (isinstance(value, str) and field.kind not in _KEEPS_BLANKS and not value.strip()):
        return None
    read = _LENIENT_READERS[field.kind]
    if not field.multiple:
        return read(value)
    return list(dict.fromkeys(map(read, value if isinstance(value, list) else [value])))


def check_limits(field: Field, value: Any) -> None:
    """Checks a normalised value's length, range and options."""
    if field.kind is Kind.NUMBER:
        _check_range(field, value)
        return
    if (field.value_domain or field.is_link) and field.kind in (Kind.TEXT, Kind.OPTION):
        _check_meaning(field, value)
    if field.options:
        check_options(field, value)
    elif (field.kind in TEXTS or field.kind in MASKED) and value:
        if field.max_length is not None and len(value) > field.max_length:
            raise BadValueError("max_length", f"must be at most {field.max_length} characters long")
        if field.min_length is not None and len(value) < field.min_length:
            raise BadValueError("min_length", f"must be at least {field.min_length} characters long")
    if field.indexed_bytes is not None and not fits_index(field, value):
        raise BadValueError("max_length", f"is indexed, and so must be at most {field.indexed_bytes} bytes long")


def check_options(field: Field, value: Any) -> None:
    for one in value if field.multiple else [value]:
        if one not in field.options:
            raise BadValueError("invalid_option", f"has no option {quoted(one)}")


def _check_meaning(field: Field, value: Any) -> None:
    """What a field's `valueDomain` and `format` say that its text is."""
    domain = VALUE_DOMAINS.get(field.value_domain) if field.value_domain else None
    for text in value if field.multiple else [value]:
        if domain and text.strip() and not domain.contains(text):
            raise BadValueError("value_domain", f"must be {domain.wanted}")
        if field.is_link and links.runs_script(text):
            raise BadValueError("invalid_url", links.SCRIPT_REFUSAL)


def fits_index(field: Field, value: Any) -> bool:
    if field.indexed_bytes is None or not (field.structured or isinstance(value, str)):
        return True
    return len((jsontext.dump(value) if field.structured else value).encode()) <= field.indexed_bytes


def _check_range(field: Field, value: numbers.Number) -> None:
    if field.min is not None and value < field.min:
        raise BadValueError("min_value", f"must be at least {field.min}")
    if field.max is not None and value > field.max:
        raise BadValueError("max_value", f"must be at most {field.max}")
    if field.scale is not None and type(value) is float and len(numbers.plain(value).partition(".")[2]) > field.scale:
        raise BadValueError("max_scale", f"must have at most {field.scale} decimal places")


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise BadValueError("invalid_type", "must be text")
    if "\0" in value:
        raise BadValueError("invalid_type", "must not hold a NUL character")
    return value


def _text_or_number(value: Any) -> str:
    return numbers.plain(value) if type(value) in (int, float) else _text(value)


def _matching(pattern: re.Pattern[str], code: str, wanted: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        value = str(value) if type(value) is int else value
        if not isinstance(value, str) or not pattern.fullmatch(text := _text(value).strip()):
            raise BadValueError(code, f"must be {wanted}")
        return text

    return read


def _contact(reader: Callable[[str], str | None], code: str, wanted: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        value = str(value) if type(value) is int else value
        if not isinstance(value, str) or (text := reader(_text(value).strip())) is None:
            raise BadValueError(code, f"must be {wanted}")
        return text

    return read


_link = _contact(contacts.web_address, "invalid_url", "a URL such as https://example.com, or a path that starts with /")


def _url(value: Any) -> str:
    if (isinstance(value, str) and links.runs_script(value)) or links.runs_script(link := _link(value)):
        raise BadValueError("invalid_url", links.SCRIPT_REFUSAL)
    return link


_file_id = _matching(_FILE, "invalid_type", "a file's id: 1 to 64 letters, digits, hyphens and underscores")


def _file(value: Any) -> str:
    """A record can be written back as it was read, with its files' descriptions."""
    return _file_id(value.get("id") if isinstance(value, dict) else value)


def _key(code: str, wanted: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        value = str(value) if type(value) is int else value
        if not isinstance(value, str) or not _text(value).strip() or len(value.encode()) > limits.ID_BYTES:
            raise BadValueError(code, f"must be {wanted}: text of at most {limits.ID_BYTES} bytes")
        return value

    return read


def _number(value: Any) -> numbers.Number:
    if numbers.is_integer(value):
        return value  # type: ignore[no-any-return]
    text = value.strip() if isinstance(value, str) else repr(value) if type(value) in (int, float) else ""
    if not _NUMBER.fullmatch(text):
        raise BadValueError("invalid_number", "must be a number")
    try:
        number = numbers.exact(Decimal(text))
    except InvalidOperation:
        number = None
    if number is None:
        raise BadValueError("invalid_number", "has more digits than a 64-bit integer or a double holds exactly")
    return number


def _boolean(value: Any) -> bool:
    if isinstance(value, str) and value.strip().lower() in _BOOLEANS:
        return _BOOLEANS[value.strip().lower()]
    if value in (0, 1):
        return bool(value)
    raise BadValueError("invalid_boolean", "must be true or false")


def _moment(value: Any) -> datetime:
    """As it is written, or else in UTC. Raises ValueError."""
    text = value.strip().upper() if isinstance(value, str) else ""
    if _INSTANT.fullmatch(text):
        moment = datetime.fromisoformat(text[:11] + text[11:].replace(" ", ""))
    elif _MAIL_DATE.fullmatch(text):
        moment = parsedate_to_datetime(text)
    else:
        raise ValueError
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _date(value: Any) -> str:
    """A midnight is its day, whatever its offset. Any other time of day would be lost."""
    try:
        if isinstance(value, str) and DAY.fullmatch(value):
            return date.fromisoformat(value).isoformat()
        if (moment := _moment(value)).time() == time() and not _PAST_THE_SECOND.search(value):
            return moment.date().isoformat()
    except ValueError:
        pass
    raise BadValueError("invalid_date", "must be a date such as 2026-04-08, with no time of day but midnight")


def _datetime(value: Any) -> str:
    try:
        return instant_text(_moment(value))
    except (ValueError, OverflowError):
        raise BadValueError("invalid_date", "must be a date and time, such as 2026-04-08T09:30:00Z") from None


def _time(value: Any) -> str:
    if not isinstance(value, str) or not (match := _TIME.fullmatch(_UTC.sub("", value.strip()))):
        raise BadValueError("invalid_time", "must be a time of day such as 09:30 or 09:30:15")
    return f"{match[1]}:{match[2]}:{match[3] or '00'}{(match[4] or '').rstrip('0').rstrip('.')}"


def _json(value: Any) -> Any:
    if isinstance(value, dict):
        for key, inner in value.items():
            _text(key)
            _json(inner)
    elif isinstance(value, list):
        for inner in value:
            _json(inner)
    elif isinstance(value, str):
        _text(value)
    elif type(value) in (int, float):
        _number(value)
    elif not (value is None or isinstance(value, bool)):
        raise BadValueError("invalid_type", "must be JSON")
    return value


def _shaped(wanted: str, fits: Callable[[Any], bool]) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if not fits(value):
            raise BadValueError("invalid_type", f"must be {wanted}")
        return _json(value)

    return read


def _all(values: Any, *kinds: type) -> bool:
    return all(type(value) in kinds for value in values)


def _is_location(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and _all(
            [value.get("lat"), value.get("lng"), value.get("altitude") or 0, value.get("accuracy") or 0], int, float
        )
        and abs(value["lat"]) <= 90
        and abs(value["lng"]) <= 180
    )


def _is_address(value: Any) -> bool:
    return isinstance(value, dict) and _all(map(value.get, _ADDRESS), str, type(None))


READERS: Final[dict[Kind, Callable[[Any], Any]]] = {
    Kind.TEXT: _text,
    Kind.EMAIL: _contact(contacts.email_address, "invalid_email", "one email address, such as ann@example.com"),
    Kind.URL: _url,
    Kind.PHONE: _contact(
        contacts.phone_number, "invalid_phone", "a phone number, such as +1 415 555 0132 or 555-0132 ext. 7"
    ),
    Kind.AUTONUMBER: _text,
    Kind.PASSWORD: _text,
    Kind.SECRET: _text,
    Kind.NUMBER: _number,
    Kind.BOOLEAN: _boolean,
    Kind.DATE: _date,
    Kind.DATETIME: _datetime,
    Kind.TIME: _time,
    Kind.OPTION: _key("invalid_option", "an option's value"),
    Kind.REFERENCE: _key("invalid_type", "a record's id"),
    Kind.FILE: _file,
    Kind.JSON: _json,
    Kind.COMPOSITE: _shaped("an object", lambda value: isinstance(value, dict)),
    Kind.RECORD: _shaped("a map of objects", lambda value: isinstance(value, dict) and _all(value.values(), dict)),
    Kind.REPEATER: _shaped("a list of objects", lambda value: isinstance(value, list) and _all(value, dict)),
    Kind.VECTOR: _shaped("a list of numbers", lambda value: isinstance(value, list) and _all(value, int, float)),
    Kind.LOCATION: _shaped("an object with lat (-90 to 90) and lng (-180 to 180)", _is_location),
    Kind.ADDRESS: _shaped("an object whose street, city and other parts are text", _is_address),
}
"""How one value of each stored kind is read."""
_LENIENT_READERS = READERS | {Kind.TEXT: _text_or_number}
