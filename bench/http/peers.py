"""nginx as a subject, tuned as its operators would, and as the backend of every subject."""

from collections.abc import Sequence
from pathlib import Path

from bench.processes import LOOPBACK, Lab, Process, program
from bench.trials import Proxy, Subject

UNLIMITED_REQUESTS = 1_000_000_000
SMALL_REPLY_BYTES = 3 * 1024
TEMP_PATHS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def start_backends(lab: Lab, bodies: Sequence[bytes | None]) -> list[int]:
    """A port for each body, which answers every path with it as JSON. None answers 204."""
    ports = [lab.port() for _ in bodies]
    servers = "".join(
        f"server {{ listen {LOOPBACK}:{port} backlog=4096; location / {{ {_answer(lab, body)} }} }}\n"
        for port, body in zip(ports, bodies, strict=True)
    )
    settings = "default_type application/json; etag off; open_file_cache max=64; open_file_cache_valid 1h;\n"
    _start_nginx(lab, settings + servers, ports[-1], measured=False)
    return ports


def nginx(
    serving: int, shadows: Sequence[int] = (), *, reply_bytes: int = 0, certificate: Path | None = None
) -> Subject:
    """`proxy_pass`, with a `mirror` for each shadow."""
    upstreams = "".join(
        f"upstream port{port} {{ server {LOOPBACK}:{port}; keepalive 256; keepalive_requests {UNLIMITED_REQUESTS}; }}\n"
        for port in (serving, *shadows)
    )
    mirrors = "".join(f"mirror /mirror{port}; " for port in shadows)
    mirror_locations = "".join(
        f"location = /mirror{port} {{ internal; proxy_pass http://port{port}$request_uri; }}\n" for port in shadows
    )
    # Large replies take fewer system calls through large buffers, which small ones would only pay for.
    buffers = "proxy_buffer_size 128k; proxy_buffers 8 128k;" if reply_bytes > SMALL_REPLY_BYTES else ""
    tls = f'ssl_certificate "{certificate}"; ssl_certificate_key "{certificate}"; ssl_protocols TLSv1.3;'

    def start(lab: Lab) -> Proxy:
        port = lab.port()
        config = f"""
            {upstreams}
            server {{
                listen {LOOPBACK}:{port} backlog=4096 {"ssl" if certificate else ""};
                {tls if certificate else ""}
                proxy_http_version 1.1;
                proxy_set_header Connection "";
                proxy_max_temp_file_size 0;
                location / {{ {mirrors} {buffers} proxy_pass http://port{serving}; }}
                {mirror_locations}
            }}
        """
        return Proxy(_start_nginx(lab, config, port, measured=True), port)

    return start


def _answer(lab: Lab, body: bytes | None) -> str:
    if body is None:
        return "return 204;"
    root = lab.directory()
    (root / "body").write_bytes(body)
    # A small reply leaves in one write with its head. A large one is not worth copying.
    sendfile = "sendfile on; tcp_nopush on;" if len(body) > SMALL_REPLY_BYTES else ""
    return f'root "{root}"; {sendfile} rewrite ^ /body break;'


def _start_nginx(lab: Lab, http_config: str, port: int, *, measured: bool) -> Process:
    prefix = lab.directory()
    config = prefix / "nginx.conf"
    # With no master, the one worker is the process whose clock is read, and it keeps the user who started it.
    config.write_text(f"""
        daemon off;
        master_process off;
        pid nginx.pid;
        error_log stderr crit;
        events {{ worker_connections 8192; }}
        http {{
            access_log off;
            keepalive_requests {UNLIMITED_REQUESTS};
            {" ".join(f"{kind}_temp_path {kind};" for kind in TEMP_PATHS)}
            {http_config}
        }}
    """)
    process = lab.start("nginx", [program("nginx"), "-p", prefix, "-c", config, "-e", "stderr"], measured=measured)
    process.wait_for_port(port)
    return process
