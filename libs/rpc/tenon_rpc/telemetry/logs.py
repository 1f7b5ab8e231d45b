"""The log on standard error: text for a person, or one JSON object a line."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Literal


def write_to_stderr(service_name: str, form: Literal["text", "json"] | None, worker: int = 0) -> None:
    handler = logging.StreamHandler()
    is_text = form == "text" if form else sys.stderr.isatty()
    handler.setFormatter(_Text(worker) if is_text else _Json(service_name, worker))
    logging.basicConfig(handlers=[handler], level=logging.INFO, force=True)  # a fork has the command's handler
    logging.captureWarnings(True)
    logging.getLogger("alembic").setLevel(logging.WARNING)


def stack_of(record: logging.LogRecord) -> str:
    """The types and the frames of an exception and its causes. Their messages quote rows and parameters."""
    error = record.exc_info[1] if record.exc_info else None
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return "\nCaused by ".join(
        f"{type(each).__module__}.{type(each).__qualname__}\n{''.join(traceback.format_tb(each.__traceback__)).rstrip()}"
        for each in chain
    )


class _Text(logging.Formatter):
    def __init__(self, worker: int) -> None:
        super().__init__()
        self._worker = f" (worker {worker})" if worker else ""

    def format(self, record: logging.LogRecord) -> str:
        trace = f" [{trace_id}]" if (trace_id := getattr(record, "trace_id", None)) else ""
        line = f"{self.formatTime(record)} {record.levelname} {record.name}{self._worker}{trace}: {record.getMessage()}"
        return f"{line}\n{stack_of(record)}".rstrip()


class _Json(logging.Formatter):
    def __init__(self, service_name: str, worker: int) -> None:
        super().__init__()
        self._service_name, self._worker = service_name, worker

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "service": self._service_name,
            "worker": self._worker,
            "logger": record.name,
            "message": record.getMessage(),
            "trace_id": getattr(record, "trace_id", None),
            "span_id": getattr(record, "span_id", None),
            "exception": stack_of(record),
        }
        return json.dumps({name: value for name, value in fields.items() if value})
