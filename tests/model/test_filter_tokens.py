from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tenon_model.errors import Reason, TenonError
from tenon_model.filter_tokens import FilterTokens


def at(instant, **options):
    return FilterTokens(int(datetime.fromisoformat(instant).timestamp() * 1000), "u1", "o1", **options)


SUNDAY = at("2024-03-31T23:30:00Z")
VALUES = {
    "{current_user_id}": "u1",
    "${current_org_id}": "o1",
    "{now}": "2024-03-31T23:30:00.000Z",
    "{today}": "2024-03-31",
    "{yesterday}": "2024-03-30",
    "{tomorrow}": "2024-04-01",
    "{90_minutes_ago}": "2024-03-31T22:00:00.000Z",
    "{1_hour_from_now}": "2024-04-01T00:30:00.000Z",
    "{0_days_ago}": "2024-03-31",
    "{30_days_ago}": "2024-03-01",
    "{2_weeks_from_now}": "2024-04-14",
    "{1_month_ago}": "2024-02-29",
    "{13_months_ago}": "2023-02-28",
    "{1_years_from_now}": "2025-03-31",
}
PERIODS = {
    "week": ["2024-03-18 2024-03-24", "2024-03-25 2024-03-31", "2024-04-01 2024-04-07"],
    "month": ["2024-02-01 2024-02-29", "2024-03-01 2024-03-31", "2024-04-01 2024-04-30"],
    "quarter": ["2023-10-01 2023-12-31", "2024-01-01 2024-03-31", "2024-04-01 2024-06-30"],
    "year": ["2023-01-01 2023-12-31", "2024-01-01 2024-12-31", "2025-01-01 2025-12-31"],
}


def test_each_token_has_its_value():
    assert {token: SUNDAY.resolved(token) for token in VALUES} == VALUES
    for unit, (last, current, following) in PERIODS.items():
        for prefix, ends in {"last_": last, "current_": current, "": current, "next_": following}.items():
            assert SUNDAY.resolved([f"{{{prefix}{unit}_start}}", f"{{{prefix}{unit}_end}}"]) == ends.split()


def test_days_begin_in_the_zone_and_hours_pass_evenly():
    berlin = at("2024-03-31T23:30:00Z", zone=ZoneInfo("Europe/Berlin"))
    assert berlin.resolved(["{today}", "{quarter_start}", "{24_hours_ago}"]) == [
        "2024-04-01",
        "2024-04-01",
        "2024-03-31T00:30:00.000+01:00",
    ]


def test_only_a_whole_operand_is_a_token():
    plain = ["on {today}", "{today} ", "{today}\n", "{{today}}", "{}", "today", 5, None]
    assert SUNDAY.resolved([*plain, {"$literal": "{today}"}]) == [*plain, "{today}"]


@pytest.mark.parametrize(
    ("reason", "tokens"),
    [
        (
            Reason.FILTER_TOKEN_UNKNOWN,
            ["{me}", "{TODAY}", "{ today }", "{TODAY()}", "{1_quarter_ago}", "{-1_days_ago}"],
        ),
        (Reason.FILTER_TOKEN_UNRESOLVED, ["{9999_years_ago}", *(f"{{{'9' * n}_hours_ago}}" for n in (9, 30, 9000))]),
        (Reason.FILTER_TOKEN_UNRESOLVED, [f"{{{'9' * n}_months_from_now}}" for n in (9, 30)]),
    ],
)
def test_a_token_without_a_value_is_refused(reason, tokens):
    for token in tokens:
        with pytest.raises(TenonError) as refusal:
            SUNDAY.resolved(token)
        assert refusal.value.reason is reason
