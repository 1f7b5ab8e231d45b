"""Files, uploaded through the API, and what is stored of them."""

import sys
from contextlib import contextmanager

import httpx
import sqlalchemy as sa

from tenon_store.files import tables
from tenon_store.tables import row_security
from tests.support.postgres import free_port
from tests.support.processes import Process, eventually
from tests.support.stack import ok


def upload(client, content=b"hello", name="note.txt", kind="text/plain"):
    """The file's id."""
    answer = client.post("/storage/files", content=content, headers={"Content-Type": kind}, filename=name)
    return ok(answer, 201)["fileId"]


def download(client, file_id, **headers):
    """The answer, whether it is a success or not."""
    return client.get(f"/storage/files/{file_id}", headers=headers)


def attach(client, object_name, record_id, file_id, **values):
    """The answer, whether it is a success or not."""
    body = {"parent_object": object_name, "parent_id": record_id, "file_id": file_id, **values}
    return client.post("/data/sys_attachment", body)


def stored_rows(stack):
    """How many rows each table of files has, if any."""
    with stack.node.database_of("records").read() as tx:
        row_security.admit_all(tx)
        found = {
            name: tx.scalar(sa.select(sa.func.count()).select_from(t)) for name, t in tables.metadata.tables.items()
        }
    return {name: count for name, count in found.items() if count}


@contextmanager
def s3_server(folder):
    """moto's, on loopback, with the bucket `tenon`. Gives the variables that reach it and nothing else.

    With keys among them, the client asks no other service for credentials.
    """
    endpoint = f"http://127.0.0.1:{(port := free_port())}"
    arguments = ["-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    server = Process(folder / "s3.log", arguments, {"AWS_EC2_METADATA_DISABLED": "true"}, sys.executable)
    try:
        eventually(lambda: "Running on" in server.log.read_text() or server.process.poll() is not None)
        httpx.put(f"{endpoint}/tenon", trust_env=False, timeout=60).raise_for_status()
        yield {
            **dict.fromkeys(("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"), endpoint),
            "NO_PROXY": "127.0.0.1",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "for-tests",
            "AWS_SECRET_ACCESS_KEY": "for-tests",
        }
    finally:
        server.kill()
