"""Reading the event log, and a checker of what a reader was promised."""

from collections import Counter, defaultdict

from tests.support.stack import ok


def read_events(client, after=None, **parameters):
    """Every event that follows the cursor, and the cursor at the end."""
    found = []
    while True:
        page = ok(client.get("/events", **({"after": after} if after else {}), **parameters))
        found, after = found + page["events"], page["cursor"]
        if not page["hasMore"]:
            return found, after


def feed(client, after=None, **parameters):
    return read_events(client, after, **parameters)[0]


def history(client, object_name, record, **parameters):
    return ok(client.get(f"/data/{object_name}/{record['id']}/history", **parameters))["entries"]


def steps(events, field="name"):
    """Each event's action, and the field's value after it or, for a delete, before it."""
    return [
        (each["action"], each["changes"].get(field, {}).get("before" if each["action"] == "delete" else "after"))
        for each in events
    ]


def breaches(seen, records, field):
    """Replays what a reader saw, and compares the outcome with `records`: by id, the value of a field.

    Every write must give the field a value that it has not had.
    """
    yield from (f"{each} came twice" for each, count in Counter(event["id"] for event in seen).items() if count > 1)
    replayed = defaultdict(lambda: None)
    for event in seen:
        change = event["changes"][field]
        if replayed[event["recordId"]] != change["before"]:
            yield f"{event['id']} does not follow from the event before it"
        replayed[event["recordId"]] = change["after"]
    if {key: value for key, value in replayed.items() if value is not None} != records:
        yield "the events do not lead to the records"
