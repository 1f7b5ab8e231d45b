"""Dates and times as people write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import Final

from tenon_model import clock
from tenon_model.folding import fold

ORDERS: Final = ("dmy", "mdy", "ymd")

_MONTHS = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz maerz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus augusti",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_CLOCK = re.compile(
    r"(?<![0-9:])(?P<hour>[0-9]{1,2})(?:[:h](?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<part>[0-9]{1,9}))?)?"
    r"|(?= ?[ap]\.? ?m))(?: ?(?P<half>[ap])\.? ?m\.?| uhr)?"
    r"(?: ?(?P<utc>z|utc|gmt))?(?: ?(?P<sign>[+-])(?P<hours>[0-9]{1,2}):?(?P<minutes>[0-9]{2})?)?\Z"
)
_BEFORE_CLOCK = re.compile(r"(?:(?<=[0-9])t|,? (?:at |um |a |- )?)\Z")
_WEEKDAY = re.compile(r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?,? |[a-z-]+\.?, ")
_NUMERIC = re.compile(r"([0-9]{1,4})(?:([./-]) ?| |年 ?)([0-9]{1,2})(?:[./-] ?| |月 ?)([0-9]{1,4})[.日]?")
_COMPACT = re.compile(r"([12][0-9]{3})([0-9]{2})([0-9]{2})")
_TOKENS = re.compile(r"([0-9]+)(?:st|nd|rd|th|er)?|([^\W\d]+)")
_SERIAL = re.compile(r"[1-7][0-9]{4}(?:[.,][0-9]+)?")
_SERIAL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_YEARS_AHEAD = 20
_LONGEST = 80


def readings(text: str) -> dict[str, datetime]:
    """By each order of day, month and year under which the text is a date. One without an offset is naive."""
    if len(text) > _LONGEST:
        return {}
    text = " ".join(fold(text).split()).removeprefix("'")
    if _SERIAL.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return dict.fromkeys(ORDERS, _SERIAL_EPOCH + timedelta(seconds=seconds))
    moment: time | None = time()
    if found := _CLOCK.search(text):
        text, moment = _BEFORE_CLOCK.sub("", text[: found.start()]), _time(found)
    days = _days(text, clock.datetime_of(clock.now()).year)
    return {order: datetime.combine(day, moment) for order, day in days.items()} if moment else {}


def is_dotted(text: str) -> bool:
    """Every locale that writes 03.04.2026 puts the day first."""
    return bool((found := _NUMERIC.match(text)) and found[2] == ".")


def may_begin_with_year(text: str) -> bool:
    """Both 25-03-04 and 04-03-25 are in use for 4 March 2025."""
    return bool((found := _NUMERIC.match(text)) and found[2] == "-" and {len(found[1]), len(found[4])} == {2})


def time_of_day(text: str) -> time | None:
    found = _CLOCK.fullmatch(" ".join(fold(text[:_LONGEST]).split()))
    return _time(found) if found else None


def _time(found: re.Match[str]) -> time | None:
    hour = int(found["hour"])
    if found["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (found["half"] == "p")
    with suppress(ValueError):
        zone = UTC if found["utc"] else None
        if found["sign"]:
            offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
            zone = timezone(-offset if found["sign"] == "-" else offset)
        microsecond = int((found["part"] or "").ljust(6, "0")[:6])
        return time(hour, int(found["minute"] or 0), int(found["second"] or 0), microsecond, zone)
    return None


@lru_cache(4096)
def _days(text: str, this_year: int) -> dict[str, date]:
    days = {}
    for order, (year, month, day) in _parts(text).items():
        latest = this_year + _YEARS_AHEAD
        with suppress(ValueError):
            if len(year) in (2, 4) and len(day) <= 2:
                days[order] = date(
                    int(year) if len(year) == 4 else latest - (latest - int(year)) % 100, int(month), int(day)
                )
    return days


def _parts(text: str) -> dict[str, tuple[str, str, str]]:
    """The year, month and day under each order."""
    if weekday := _WEEKDAY.match(text):
        text = text[weekday.end() :]
    if compact := _COMPACT.fullmatch(text):
        return dict.fromkeys(ORDERS, (compact[1], compact[2], compact[3]))
    if numeric := _NUMERIC.fullmatch(text):
        first, _, second, third = numeric.groups()
        if len(first) == 4:
            return dict.fromkeys(ORDERS, (first, second, third))
        return {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    tokens = _TOKENS.findall(text)
    numbers, words = [each for each, _ in tokens if each], [each for _, each in tokens if each not in ("", "de", "of")]
    if len(numbers) != 2 or len(words) != 1 or len(words[0]) < 3:
        return {}
    months = [place for place, names in enumerate(_MONTHS, 1) if f" {words[0]}" in f" {names}"]
    day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    return dict.fromkeys(ORDERS, (year, str(months[0]), day)) if len(months) == 1 else {}
