"""Every kind of endpoint that Crucible can stand in front of."""

from pathlib import Path

from crucible.adapters.adapter import Adapter
from crucible.adapters.http.adapter import HttpAdapter
from crucible.adapters.python.adapter import PythonAdapter
from crucible.adapters.redis.adapter import RedisAdapter
from crucible.adapters.urls import split_url
from crucible.model.endpoint import Endpoint

ADAPTERS: tuple[Adapter, ...] = (HttpAdapter(), RedisAdapter(), PythonAdapter())


def adapter_for(endpoint: Endpoint) -> Adapter:
    return adapter_of_kind(endpoint.kind)


def adapter_of_kind(kind: str) -> Adapter:
    return next(adapter for adapter in ADAPTERS if adapter.kind == kind)


def parse_endpoint(name: str, text: str, *, serves: bool = False, ca_file: Path | None = None) -> Endpoint:
    ports = {scheme: port for adapter in ADAPTERS for scheme, port in adapter.default_ports.items()}
    url = split_url(text, ports, ca_file)
    adapter = next(adapter for adapter in ADAPTERS if url.scheme in adapter.default_ports)
    return adapter.endpoint(name, url, serves=serves)
