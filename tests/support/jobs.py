"""Imports, started and followed through the API."""

import json

from tests.support.stack import ok


def lines_of(records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def named(count):
    return [{"name": f"n{number:05}"} for number in range(count)]


def start_import(client, object_name, records, **options):
    """The job's id. `records` may be the file's bytes."""
    content = records if isinstance(records, bytes) else lines_of(records)
    return ok(client.post(f"/data/{object_name}/import/upload", content=content, **options), 202)["jobId"]


def progress(client, job_id):
    job = ok(client.get(f"/jobs/{job_id}"))
    return job["state"], job["succeeded"], job["failed"]


def count(client, object_name):
    return ok(client.get(f"/data/{object_name}", limit=0))["total"]
