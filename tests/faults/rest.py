"""Sends a request message down one of its REST routes, with more oddness of the kinds that only HTTP has."""

import io
import json
import sys
from urllib.parse import quote, unquote

from tenon_gateway.fields import JSON, TIMESTAMP, map_value, message_name

ESCAPES = ["%", "%zz", "%0", "%00", "%ff", "%c0%80", "%ed%a0%80", "%2f", "%0d%0a", "+", "&", "=", "&&=", "\xff"]
HEADERS = ["IF_MATCH", "IF_NONE_MATCH", "X_API_KEY", "AUTHORIZATION", "ORIGIN", "TRACEPARENT", "TENON_PREFLIGHT"]
BODIES = [b"\xff", b"\xef\xbb\xbf", b"{", b"null", b"[]", b'"\\ud800"', b'{"a":1,"a":2}', b"[" * 5000, b"\0", b"1e999"]


def send(app, route, request, token, odd):
    """The status, the body, and what was sent."""
    chance = odd.chance
    path = route.template.format(
        **{field.name: quote(str(getattr(request, field.name)), "") for field in route.reader.segments}
    )
    keys = _keys(request, {field: key for key, (*_, field) in reversed(route.reader.keys.items())})
    headers = {name: str(getattr(request, field.name)) for name, (field,) in route.reader.headers.items()}
    headers = {name.upper().replace("-", "_"): value for name, value in headers.items()}
    body = b""
    if route.is_upload:
        body = request.chunk
    elif route.reader.body_field:
        body = getattr(request, route.reader.body_field.name)
        body = body if isinstance(body, bytes) else body.text.encode()
    elif route.reader.has_body:
        body, keys = json.dumps(odd.mutated(keys) if chance.random() < 0.2 else keys).encode(), {}
    keys |= dict(getattr(request, route.reader._others)) if route.reader._others else {}
    query = "&".join(f"{quote(key)}={quote(_as_text(value))}" for key, value in keys.items())

    verb, headers["AUTHORIZATION"] = route.verb, f"Bearer {token}"
    match chance.randrange(24):
        case 0:
            path += chance.choice(ESCAPES)
        case 1:
            query += chance.choice(ESCAPES)
        case 2:
            query += f"&{quote(chance.choice([*route.reader.parameters, odd.text()]))}={quote(odd.text())}"
        case 3:
            headers[chance.choice(HEADERS)] = odd.text()
        case 4:
            body = chance.choice([*BODIES, body[: len(body) // 2]])
        case 5:
            verb = chance.choice(["HEAD", "OPTIONS", "TRACE", "PROPFIND", "BREW"])
    return *_call(app, verb, path, query, headers, body), f"{verb} {path}?{query} {headers} {body}"


def _call(app, verb, path, query, headers, body):
    """Straight into the application, since an HTTP client would mend the request on its way."""
    environ = {f"HTTP_{name}": value.encode().decode("latin-1") for name, value in headers.items()} | {
        "REQUEST_METHOD": verb,
        "PATH_INFO": unquote(path, "latin-1"),
        "QUERY_STRING": query,
        "CONTENT_LENGTH": str(len(body)),
        "SERVER_NAME": "tenon",
        "SERVER_PORT": "80",
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(body),
        "wsgi.errors": sys.stderr,
    }
    statuses = []
    answer = b"".join(app(environ, lambda status, _headers: statuses.append(int(status[:3]))))
    return statuses[0], answer.decode(errors="replace")


def _keys(message, keys=None):
    found = {}
    for field, value in message.ListFields():
        if keys is None or field in keys:
            parts = [_plain(field, part) for part in (value if field.is_repeated else [value]) if not map_value(field)]
            plain = dict(value) if map_value(field) else parts if field.is_repeated else parts[0]
            found[keys[field] if keys else field.json_name] = plain
        elif field.message_type and not field.is_repeated:
            found |= _keys(value, keys)
    return found


def _plain(field, value):
    try:
        if message_name(field) == JSON:
            return json.loads(value.text)
        if message_name(field) == TIMESTAMP:
            return value.ToJsonString()
    except ValueError:
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return _keys(value) if field.message_type else value


def _as_text(value):
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        value = ",".join(value)
    return value.encode(errors="replace") if isinstance(value, str) else json.dumps(value)
