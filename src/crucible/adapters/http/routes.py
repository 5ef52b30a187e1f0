"""Routes as an operator writes them: `GET /orders/{id}`, `* /admin/**`, or a path alone for any method."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote

from crucible._native.wire.http.routes import Routes, Treatment
from crucible.model.errors import require
from crucible.model.interlay import Handling, Route

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY")
MAX_TEMPLATE_CHARACTERS = 200
SEGMENT = re.compile(r"[^{}*?#;]*(\{[^{}]+\}[^{}*?#;]*)?")
TREATMENTS = {
    Handling.NAME_ONLY: Treatment.TREAT_BY_METHOD,
    Handling.READ: Treatment.TREAT_AS_READ,
    Handling.WRITE: Treatment.TREAT_AS_WRITE,
    Handling.EXCLUDE: Treatment.TREAT_AS_EXCLUDED,
}


@dataclass(frozen=True)
class HttpRoute:
    method: str
    """Empty for any."""
    template: str
    treatment: Treatment

    @property
    def names(self) -> list[str]:
        """The operations that it declares."""
        methods = {"": METHODS, "GET": ("GET", "HEAD")}.get(self.method, (self.method,))
        return [] if self.template.endswith("**") else [f"{method} {self.template}" for method in methods]


def parse_route(route: Route) -> HttpRoute:
    found = re.fullmatch(r"(?:([A-Za-z-]+|\*)\s+)?(/\S*)", route.pattern.strip())
    require(found, f"the route {route.pattern!r} is not a method and a path, such as 'GET /orders/{{id}}'")
    assert found
    require(
        len(found[2]) <= MAX_TEMPLATE_CHARACTERS, f"a route's path has at most {MAX_TEMPLATE_CHARACTERS} characters"
    )
    # `*` and `:name` are how many routers spell a variable. Read literally, they would quietly match nothing.
    segments = [re.sub(r"^\*$", "{id}", re.sub(r"^:(\w+)$", r"{\1}", part)) for part in found[2].split("/") if part]
    for segment in segments[:-1] if segments[-1:] == ["**"] else segments:
        require(
            SEGMENT.fullmatch(segment),
            f"the route {route.pattern!r} cannot have {segment!r}: a segment is text with at most one {{variable}}, "
            "only the last may be **, and there is no query",
        )
    template = quote("/" + "/".join(segments), safe="/{}*%:@!$&'()+,=")
    return HttpRoute((found[1] or "").upper().strip("*"), template, TREATMENTS[route.handling])


def native_routes(routes: Iterable[HttpRoute]) -> Routes:
    def generality(route: HttpRoute) -> tuple[list[int], bool]:
        return [("{" in part) + part.startswith("{") for part in route.template.split("/")], not route.method

    return Routes((route.method, route.template, route.treatment) for route in sorted(routes, key=generality))
