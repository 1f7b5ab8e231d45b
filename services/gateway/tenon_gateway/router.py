"""Finds a path's resource."""

from collections import defaultdict
from functools import cache
from typing import Any

import falcon
from falcon.routing import CompiledRouter


class AreaRouter(CompiledRouter):
    """One of falcon's routers for each area, such as `/api/v1/data`, whose three segments must be literal.

    Each is compiled at its first request. To compile them all would take a thirtieth of each start.
    """

    def __init__(self) -> None:
        super().__init__()
        self._routes: dict[str, dict[str, object]] = defaultdict(dict)
        self._router_of = cache(self._build)

    def add_route(self, uri_template: str, resource: object, **_options: Any) -> None:
        self._routes[_area(uri_template)][uri_template] = resource

    def find(self, uri: str, req: falcon.Request | None = None) -> Any:
        return self._router_of(area).find(uri, req) if (area := _area(uri)) in self._routes else None

    def _build(self, area: str) -> CompiledRouter:
        router = CompiledRouter()
        router.options.default_to_on_request = True
        for template, resource in self._routes[area].items():
            router.add_route(template, resource)
        return router


def _area(path: str) -> str:
    return "/".join(path.lstrip("/").split("/", 3)[:3])
