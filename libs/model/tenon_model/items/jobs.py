"""A job: a script on a schedule. It runs as a flow of one step."""

from collections.abc import Iterator
from typing import Final

from tenon_model.errors import Issue, ToleratedIssue
from tenon_model.items.flow_configs import retry_issues
from tenon_model.items.schedules import schedule_issues
from tenon_model.jsontext import Document

FLOW_PREFIX: Final = "job:"
"""No flow's name has a colon."""


def job_issues(job: Document) -> Iterator[Issue]:
    """But for its body, which is checked like any other."""
    if job.get("schedule") is not None or job.get("body") is not None:
        yield from schedule_issues(job.get("schedule"))
    if not isinstance(job.get("enabled", True), bool):
        yield ToleratedIssue("enabled", "must be true or false. Mend it.")
    if (timeout := job.get("timeoutMs")) is not None and not (type(timeout) is int and timeout > 0):
        yield ToleratedIssue("timeoutMs", "must be a whole number of milliseconds. Mend it.")
    if not isinstance(job.get("retryPolicy") or {}, dict):
        yield ToleratedIssue("retryPolicy", "must be an object. Mend it.")
    yield from retry_issues(job.get("retryPolicy"), "retryPolicy")


def as_flow(job: Document) -> Document:
    """Of a job as it is served, which may break the rules. One without a body has no schedule."""
    policy, body = job.get("retryPolicy"), job.get("body")
    return {
        "name": FLOW_PREFIX + job["name"],
        "label": job["name"],
        "type": "schedule",
        "runAs": "system",
        "errorHandling": (policy if isinstance(policy, dict) else {}) | {"strategy": "retry"},
        "variables": [{"name": "result", "type": "json", "isOutput": True}],
        "nodes": [
            {"id": "start", "type": "start", "config": {"schedule": job.get("schedule")} if body else {}},
            {
                "id": "body",
                "type": "script",
                "timeoutMs": job.get("timeoutMs"),
                "config": {"body": body, "inputs": {"jobId": job["name"]}, "outputVariable": "result"},
            },
        ],
        "edges": [{"id": "run", "source": "start", "target": "body"}],
        "_packageId": job.get("_packageId", ""),
        "_disabled": job.get("enabled", True) is not True,
    }
