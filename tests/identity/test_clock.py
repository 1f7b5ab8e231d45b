"""The clock runs ahead for a while, and is then set right."""

from tests.support.people import ORGANIZATION, invite, permissions
from tests.support.stack import OPERATOR, PASSWORD, refused

DAY = 24 * 3600


def attempt(stack, password):
    return stack.client().post("/auth/sign-in/email", {"email": OPERATOR, "password": password}).status_code


def test_failures_dated_in_the_future_keep_nobody_waiting_and_hide_no_new_ones(time, stack):
    time.passes(DAY)
    assert [attempt(stack, "a guess") for _ in range(6)] == [401] * 5 + [429]
    time.passes(-DAY)
    assert [attempt(stack, "a guess") for _ in range(6)] == [401] * 5 + [429]
    time.passes(15)
    assert attempt(stack, PASSWORD) == 200


def test_a_replica_whose_clock_is_a_little_behind_still_counts_the_failures_of_others(time, stack):
    assert [attempt(stack, "a guess") for _ in range(5)] == [401] * 5
    time.passes(-2)
    assert attempt(stack, PASSWORD) == 429


def test_what_was_made_meanwhile_lasts_its_usual_time_from_the_next_sign_in(time, walled, south):
    time.passes(365 * DAY)
    owner = walled.sign_in(south.owner.email)
    invitation_id = invite(owner, OPERATOR)
    time.passes(-365 * DAY)
    invited = walled.sign_in()
    time.passes(2 * DAY)
    refused(
        invited.post(f"{ORGANIZATION}/accept-invitation", {"invitationId": invitation_id}), 404, "RESOURCE_NOT_FOUND"
    )
    assert permissions(owner)["authenticated"]
    time.passes(5 * DAY)
    assert not permissions(owner)["authenticated"]
