"""One gateway application for all the stacks of a process, since building its routes takes a third of a start."""

from contextvars import ContextVar
from functools import cache, partial

from tenon_gateway.app import create_app

_channel = ContextVar("channel")


class _CurrentChannel:
    """Stands for the channel of the stack whose request is being answered."""

    def __getattr__(self, name):
        if name in ("unary_unary", "unary_stream", "stream_unary"):
            return lambda path: partial(self._call, name, path)
        return getattr(_channel.get(), name)

    def _call(self, kind, path, *arguments, **options):
        return getattr(_channel.get(), kind)(path)(*arguments, **options)


@cache
def _app(cors_origins, public_url):
    return create_app(_CurrentChannel(), cors_origins, public_url)


def app_of(node):
    app = _app(tuple(node.settings.cors_origins), node.settings.public_url)

    def answer(environ, start_response):
        token = _channel.set(node.public)
        try:
            return app(environ, start_response)
        finally:
            _channel.reset(token)

    return answer
