from datetime import datetime

import pytest

from tenon_model import time_zones
from tenon_model.items.schedules import parse_schedule, trigger_issues

BERLIN = time_zones.zone("Europe/Berlin")


def instant(text):
    return round(datetime.fromisoformat(f"{text}Z").timestamp() * 1000)


def ticks(given, zone, start, end):
    """As the scheduler finds them: it looks only when some zone may have one."""
    schedule, after, found = parse_schedule(given), instant(start), []
    while (until := schedule.next_anywhere(after)) and until <= instant(end):
        found += filter(None, [schedule.last_tick(after, until, zone)])
        after = until
    return found


@pytest.mark.parametrize("expression", ["30 2 * * *", "0 30 2 * * *"])
def test_a_set_time_ticks_once_on_the_nights_when_clocks_change(expression):
    assert ticks(expression, BERLIN, "2027-03-27T00:00", "2027-03-29T12:00") == [
        instant(each) for each in ("2027-03-27T01:30", "2027-03-28T01:00", "2027-03-29T00:30")
    ]
    assert ticks(expression, BERLIN, "2027-10-30T00:00", "2027-11-01T12:00") == [
        instant(each) for each in ("2027-10-30T00:30", "2027-10-31T00:30", "2027-11-01T01:30")
    ]


def test_an_hourly_schedule_follows_real_time_when_clocks_go_back():
    assert len(ticks("@hourly", BERLIN, "2027-10-30T22:00", "2027-10-31T23:00")) == 25


def test_a_schedule_follows_the_organizations_zone_unless_it_names_one():
    day, nepal = ("2027-01-01T00:00", "2027-01-02T00:00"), time_zones.zone("Asia/Kathmandu")
    assert ticks("7 8 * * *", nepal, *day) == [instant("2027-01-01T02:22")]
    named = {"type": "cron", "expression": {"dialect": "cron", "source": "7 8 * * *"}, "timezone": "america/new_york"}
    assert ticks(named, nepal, *day) == [instant("2027-01-01T13:07")]


def test_many_missed_ticks_come_to_the_latest():
    after, until = instant("2027-01-01T00:00"), instant("2027-02-01T06:00")
    assert parse_schedule("0 8 * * *").last_tick(after, until, BERLIN) == instant("2027-01-31T07:00")
    assert parse_schedule("* * * * * *").last_tick(after, until + 500, BERLIN) == until
    daily = parse_schedule({"type": "interval", "intervalMs": 86_400_000})
    assert daily.last_tick(after, until, BERLIN) == instant("2027-02-01T00:00")


SWEEP = {"object": "task", "dateField": "due"}


@pytest.mark.parametrize(
    "start",
    [
        *({"schedule": each} for each in ("", "daily", "61 * * * *", "0 0 30 2 *", "*/0 * * * *", "² * * * *", 5, {})),
        {"schedule": {"type": ["cron"]}},
        {"schedule": {"type": "cron", "expression": "@daily", "timezone": "Mars/Base"}},
        {"schedule": {"type": "cron", "expression": "@daily", "timeZone": "UTC"}},
        *({"schedule": {"type": "interval", "intervalMs": each}} for each in (999, "1000", True, 10**30)),
        *({"schedule": {"type": "once", "at": each}} for each in ("2030-01-01T00:00:00", "soon", None)),
        {"timeRelative": SWEEP},
        {"timeRelative": SWEEP | {"withinDays": 1, "offsetDays": [1]}},
        {"timeRelative": SWEEP | {"withinDays": 1, "filters": {}}},
        {"timeRelative": SWEEP | {"offsetDays": [10**9]}},
        {"secret": ""},
        {"hookId": "a/b"},
    ],
)
def test_a_bad_trigger_is_an_issue(start):
    [issue] = trigger_issues(start)
    assert issue.path.startswith(*start)
