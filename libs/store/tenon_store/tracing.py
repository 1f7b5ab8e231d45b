"""A span for each SQL statement. It is made at the driver's cursor, because hot statements bypass SQLAlchemy."""

import re
from collections.abc import Callable
from typing import Any

from opentelemetry.trace import SpanKind, StatusCode, Tracer, get_current_span

from tenon_model.caching import cached
from tenon_store.backends.base.connector import Observer

_LITERAL = re.compile(r"'[^']*(?:'|$)")
_TABLE = re.compile(r'\b(?:FROM|INTO|UPDATE|TABLE) "?(\w+)')
_SUMMARISED = 2_000
"""Characters. A statement has named its first table by then."""


def span_per_statement(tracer: Tracer, system: str) -> Observer:
    attributes = {"db.system.name": system}

    def traced(statement: object, run: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        if not get_current_span().is_recording():
            return run(*arguments, **options)
        span = tracer.start_span(summary(str(statement)[:_SUMMARISED]), kind=SpanKind.CLIENT, attributes=attributes)
        try:
            return run(*arguments, **options)
        except Exception as error:
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(StatusCode.ERROR)
            raise
        finally:
            span.end()

    return traced


@cached(4, per_character=1)
def summary(statement: str) -> str:
    """The verb and the first table. The text itself may hold values."""
    verb, table = re.match(r"\W*(\w*)", statement), _TABLE.search(_LITERAL.sub("", statement))
    return " ".join(found[1] for found in (verb, table) if found)
