"""The parts of an endpoint's URL that mean the same for every kind. No message here repeats a password."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from crucible._native.net.remote import MAX_UNIX_PATH_BYTES
from crucible.model.endpoint import Address, TcpAddress, TlsTrust, UnixAddress
from crucible.model.errors import InvalidArgumentError, require

COMMON_OPTIONS = ("socket", "tls_name", "verify")
NO_PORT = 0


@dataclass(frozen=True)
class EndpointUrl:
    scheme: str
    authority: str
    """As written, without the user."""
    host: str
    address: Address | None
    path: str
    options: Mapping[str, str]
    ca_file: Path | None
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)

    @property
    def shown(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"

    def allow_options(self, own: Collection[str]) -> None:
        known = sorted((*own, *COMMON_OPTIONS))
        for option in self.options:
            require(option in known, f"{self.shown} has the unknown option {option!r}; use {', '.join(known)}")

    def trust(self, uses_tls: bool, default_name: str | None = None) -> TlsTrust | None:
        if not uses_tls:
            require(
                not {"tls_name", "verify"} & set(self.options), f"{self.shown} has TLS options but does not use TLS"
            )
            return None
        verify = self.options.get("verify", "true").lower()
        require(verify in ("true", "false"), f"verify is true or false in {self.shown}")
        name = ascii_host(self.options.get("tls_name", default_name or self.host))
        return TlsTrust(name, self.ca_file, verify == "true")


def ascii_host(host: str) -> str:
    try:
        encoded = host.encode("idna").decode()
    except UnicodeError:
        encoded = ""
    require(re.fullmatch(r"[\w.:%-]+", encoded), f"{host!r} is not a host name or an IP address")
    return encoded


def unix_address(path: str) -> UnixAddress:
    require(0 < len(path.encode()) <= MAX_UNIX_PATH_BYTES, f"a socket's path has 1 to {MAX_UNIX_PATH_BYTES} bytes")
    return UnixAddress(path)


def listen_address(text: str) -> Address:
    """A port alone means loopback."""
    if text.startswith("unix:"):
        return unix_address(text.removeprefix("unix:"))
    found = re.fullmatch(r"(?:(?:\[(.+)\]|([^:/]*)):)?(\d{1,5})", text.strip())
    if not found or int(found[3]) > 65535:
        raise InvalidArgumentError(
            f"{text!r} is not an address such as 127.0.0.1:8000, [::1]:8000 or unix:/run/app.sock"
        )
    return TcpAddress(ascii_host(found[1] or found[2] or "127.0.0.1"), int(found[3]))


def split_url(text: str, default_ports: Mapping[str, int], ca_file: Path | None) -> EndpointUrl:
    """A scheme whose default port is NO_PORT has no address, and what follows it keeps its case."""
    text = text.strip()
    scheme = text.partition("://")[0].lower()
    require(
        scheme in default_ports, f"the URL must start with one of {', '.join(f'{name}://' for name in default_ports)}"
    )
    require(text.isprintable() and " " not in text, "the URL has a space or a control character; percent-encode it")
    try:
        parts = urlsplit(text)
        port = parts.port
    except ValueError:
        raise InvalidArgumentError("the URL's host or port is not valid") from None
    # An unescaped / ? or # in a password ends the authority early, and would leave the rest to be shown as a path.
    require("@" not in parts.path + parts.query + parts.fragment, "the URL has an @ after its host; percent-encode it")
    require(parts.hostname, "the URL has no host")
    require(port != 0, "the URL's port is 0")
    require(not parts.fragment, "the URL has a fragment (#)")
    options = dict(parse_qsl(parts.query, keep_blank_values=True))
    if default_ports[scheme] == NO_PORT:
        require(not (options or port or "@" in parts.netloc), f"a {scheme}:// URL has no port, user or options")
        return EndpointUrl(scheme, parts.netloc, parts.netloc, None, parts.path.rstrip("/"), {}, None, None, None)
    host = ascii_host(parts.hostname or "")
    address = TcpAddress(host, port or default_ports[scheme])
    return EndpointUrl(
        scheme=scheme,
        authority=str(address) if port else str(address).rpartition(":")[0],
        host=host,
        address=unix_address(options["socket"]) if "socket" in options else address,
        path=parts.path.rstrip("/"),
        options=options,
        ca_file=ca_file,
        user=None if parts.username is None else unquote(parts.username),
        password=None if parts.password is None else unquote(parts.password),
    )
