"""Webhooks and their deliveries, through the API."""

from tenon_store.tables import row_security
from tests.support.processes import eventually
from tests.support.stack import ok


def subscribe(admin, receiver, name="hook", object_name="note", **keys):
    """Its deliveries arrive at /NAME."""
    return ok(
        admin.post("/webhooks", {"name": name, "object": object_name, "url": f"{receiver.url}/{name}", **keys}), 201
    )


def deliveries(admin, **parameters):
    return ok(admin.get("/webhooks/deliveries", **parameters))["deliveries"]


def settled(admin, count=1, **parameters):
    """The deliveries, once there are so many and none is pending."""

    def found():
        listed = deliveries(admin, **parameters)
        return len(listed) == count and all(each["status"] != "pending" for each in listed) and listed

    return eventually(found, 20)


def redeliver(admin, delivery):
    """The answer, whether it is a success or not."""
    return admin.post("/webhooks/redeliver", {"deliveryId": delivery["id"]})


def stored(stack, statement):
    """Runs it in the automation database, for all organizations."""
    with stack.node.database("automation").write() as tx:
        row_security.admit_all(tx)
        result = tx.execute(statement)
        rows = result.all() if result.returns_rows else None
        tx.commit()
    return rows
