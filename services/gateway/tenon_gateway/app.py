"""The WSGI application: finds a request's route, and writes the answer."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol
from wsgiref.types import WSGIApplication

import falcon

from tenon.api.v1.options_pb2 import ENVELOPE_WRAPPED, Envelope
from tenon_gateway import envelopes
from tenon_gateway.pages import add_pages
from tenon_gateway.probes import probes
from tenon_gateway.router import AreaRouter
from tenon_gateway.routes import declared_routes, numbered
from tenon_gateway.streams import BodyPendingError, Download
from tenon_gateway.unserved import explained
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_rpc.channel import Channel
from tenon_rpc.host import for_the_caller

_DOWNLOAD_HEADERS = {
    "Content-Disposition": "attachment",
    "Content-Security-Policy": "sandbox; default-src 'none'; img-src 'self'; media-src 'self'",
}
"""Whatever a browser makes of a download, it runs no script and has no origin."""


class Endpoint(Protocol):
    """What the application needs of a route or a probe."""

    verb: str
    template: str
    envelope: Envelope.ValueType
    status: int

    def answer(self, http: falcon.Request, segments: list[str]) -> tuple[Any, dict[str, str]]: ...


def create_app(
    channel: Channel,
    cors_origins: Sequence[str] = (),
    public_url: str | None = None,
    command_hangs: Callable[[], bool] = lambda: False,
) -> WSGIApplication:
    """`channel` must hold no service token: the gateway only ever acts as its caller.

    `command_hangs` is for a worker, which must not answer the probes well on behalf of a command that does no work.
    """
    app = falcon.App(middleware=[_UnreadBodies()], router=AreaRouter())
    if cors_origins:
        origins = "*" if "*" in cors_origins else cors_origins
        app.add_middleware([_VaryByOrigin(), falcon.CORSMiddleware(origins, expose_headers=["ETag", "Retry-After"])])
    app.req_options.strip_url_path_trailing_slash = True
    by_path: dict[str, dict[str, Endpoint]] = defaultdict(dict)
    routes = list(declared_routes(channel, public_url))
    endpoints: list[Endpoint] = [*routes, *probes(channel, routes, command_hangs)]
    for endpoint in endpoints:
        by_path[numbered(endpoint.template)][endpoint.verb] = endpoint
    open_ended = {numbered(route.template) for route in routes if route.is_open_ended}
    for path, verbs in by_path.items():
        app.add_route(f"{path[:-1]}:path}}" if path in open_ended else path, _Resource(verbs))
    app.add_sink(_no_route, "/")
    add_pages(app)
    return app


class _VaryByOrigin:
    """Also where no origin was sent or allowed, or a cache would give that answer to one that is."""

    def process_response(self, req: falcon.Request, resp: falcon.Response, resource: object, succeeded: bool) -> None:
        resp.append_header("Vary", "Origin")


class _UnreadBodies:
    """The server may hang up on a body that nobody read. Unwarned, a client would send its next request into that."""

    def process_response(self, req: falcon.Request, resp: falcon.Response, resource: object, succeeded: bool) -> None:
        has_body = req.env.get("CONTENT_LENGTH", "") not in ("", "0") or "HTTP_TRANSFER_ENCODING" in req.env
        if has_body and "body_read" not in req.context:
            resp.set_header("Connection", "close")


class _Resource:
    def __init__(self, verbs: dict[str, Endpoint]) -> None:
        self._verbs = verbs

    def on_request(self, request: falcon.Request, response: falcon.Response, **segments: str) -> None:
        endpoint = self._verbs.get("GET" if request.method == "HEAD" else request.method)
        if endpoint is None:
            allowed = sorted(self._verbs)
            response.set_header("Allow", ", ".join(allowed))
            message = f"{quoted(request.path)} takes {' or '.join(allowed)}, not {request.method}."
            error = TenonError(
                Reason.METHOD_NOT_ALLOWED, message, method=request.method, path=request.path, allowed=allowed
            )
            _fail(request, response, ENVELOPE_WRAPPED, error)
            return
        try:
            _answer(request, response, endpoint, [segments[name] for name in sorted(segments)])
        except BodyPendingError:
            response.status = 100
        except Exception as error:  # noqa: BLE001  # falcon would log the path, the query and the error's message
            _fail(request, response, endpoint.envelope, for_the_caller(error, f"{endpoint.verb} {endpoint.template}"))

    def on_options(self, request: falcon.Request, response: falcon.Response, **_segments: str) -> None:
        response.set_header("Allow", ", ".join(sorted(self._verbs)))


def _answer(request: falcon.Request, response: falcon.Response, endpoint: Endpoint, segments: list[str]) -> None:
    body, headers = endpoint.answer(request, segments)
    if etag := headers.pop("ETag", None):
        headers |= {"ETag": f'"{etag}"', "Cache-Control": "private, no-cache"}
        if endpoint.verb == "GET" and not {etag, "*"}.isdisjoint(request.if_none_match or ()):
            if isinstance(body, Download):
                body.close()
            response.status = 304
            response.set_headers(headers)
            return
    status = int(headers.pop(":status", endpoint.status))
    _write(response, 206 if "Content-Range" in headers else status, body, headers)


def _no_route(req: falcon.Request, resp: falcon.Response, **_: Any) -> None:
    message = f"Tenon serves nothing at {quoted(req.path)}."
    _fail(req, resp, ENVELOPE_WRAPPED, TenonError(Reason.ENDPOINT_NOT_FOUND, message))


def _fail(request: falcon.Request, response: falcon.Response, envelope: Envelope.ValueType, error: TenonError) -> None:
    error = explained(error, request.method, request.path)
    status, retry = error.reason.http_status, {"Retry-After": str(error.details.get("retryAfterSeconds", 1))}
    if error.reason is Reason.RANGE_NOT_SATISFIABLE:
        response.set_header("Content-Range", f"bytes */{error.details['size']}")
    _write(response, status, envelopes.failure(envelope, error), retry if status in (429, 503) else {})


def _write(response: falcon.Response, status: int, body: Any, headers: dict[str, str]) -> None:
    if isinstance(body, Download):
        response.stream, response.content_length, response.content_type = body, body.size, body.content_type
        headers = _DOWNLOAD_HEADERS | headers
    else:
        response.data = jsontext.encode(body)  # first, so that a failure here leaves no header behind
    response.status = status
    if cookie := headers.pop("Set-Cookie", None):
        response.append_header("Set-Cookie", cookie)
    response.set_headers({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"} | headers)
