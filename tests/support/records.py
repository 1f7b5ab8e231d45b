"""Objects, permission sets and records, made through the API."""

import itertools

from tests.support.people import grant, join, new_user
from tests.support.stack import ok

CRUD = {"allowCreate": True, "allowRead": True, "allowEdit": True, "allowDelete": True}

_NUMBERS = itertools.count(1)


def save_object(stack, name, fields, parameters=None, **keys):
    """The answer, whether it is a success or not. A field may be given as its type alone."""
    fields = {field: {"type": body} if isinstance(body, str) else body for field, body in fields.items()}
    body = {"name": name, "sharingModel": "public_read_write", "fields": fields, **keys}
    return stack.operator.put(f"/meta/object/{name}", body, **(parameters or {}))


def define(stack, name, fields, **keys):
    return ok(save_object(stack, name, fields, **keys))


def master(reference, **keys):
    return {"type": "master_detail", "reference": reference, "required": True, **keys}


def summary(child, function, field=None, **keys):
    return {"type": "summary", "summaryOperations": {"object": child, "function": function, "field": field, **keys}}


def holder(stack, objects, organization_id=None, **keys):
    """A new plain member who holds one permission set."""
    name = f"holder{next(_NUMBERS)}"
    ok(stack.operator.put(f"/meta/permission/{name}", {"name": name, "objects": objects, **keys}))
    user = new_user(stack, name)
    if organization_id:
        join(stack, user, organization_id)
    ok(grant(stack.operator, user, name, organization_id), 201)
    return user


def create_many(client, object_name, rows):
    return ok(client.post(f"/data/{object_name}/createMany", rows), 201)["records"]


def read(client, object_name, record, **parameters):
    return ok(client.get(f"/data/{object_name}/{record['id']}", **parameters))["record"]


def patch(client, object_name, record, /, **values):
    """The answer, whether it is a success or not."""
    return client.patch(f"/data/{object_name}/{record['id']}", values)


def delete(client, object_name, record, **options):
    """The answer, whether it is a success or not."""
    return client.delete(f"/data/{object_name}/{record['id']}", **options)


def query(client, object_name, **body):
    """The answer, whether it is a success or not."""
    return client.post(f"/data/{object_name}/query", body)


def column(client, object_name, field="name", **body):
    """One field of each record that a query finds."""
    return [record[field] for record in ok(query(client, object_name, **body))["records"]]
