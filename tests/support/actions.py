"""Actions, saved and run through the API."""

from tests.support.stack import ok

READ_AND_WRITE = ["api.read", "api.write"]


def script(source, capabilities=READ_AND_WRITE, **keys):
    return {"language": "js", "source": source, "capabilities": capabilities, **keys}


def save_action(stack, name, source=None, object_name="task", **keys):
    body = {"body": script(source)} if source is not None else {}
    owner = {"objectName": object_name} if object_name else {}
    return ok(stack.operator.put(f"/meta/action/{name}", {"name": name, "label": name, **owner, **body, **keys}))


def run_action(client, name, record=None, object_name="task", headers=None, **params):
    """The answer, whether it is a success or not."""
    body = {"params": params} | ({"recordId": record["id"]} if record else {})
    return client.post(f"/actions/{object_name}/{name}", body, headers=headers)
