"""haproxy in TCP mode and twemproxy as subjects, and redis-server as the backend of every subject."""

from bench.processes import LOOPBACK, Lab, program
from bench.trials import Proxy, Subject


def url(port: int) -> str:
    return f"redis://{LOOPBACK}:{port}"


def key_of(value_bytes: int) -> str:
    return f"value:{value_bytes}"


def start_server(lab: Lab, value_sizes: tuple[int, ...]) -> int:
    """It holds one key for each size."""
    port = lab.port()
    flags = ["--bind", LOOPBACK, "--port", port, "--save", "", "--dir", lab.directory()]
    lab.start("redis-server", [program("redis-server"), *flags]).wait_for_port(port)
    for size in value_sizes:
        lab.start("redis-cli", [program("redis-cli"), "-e", "-p", port, "SETRANGE", key_of(size), size - 1, "x"]).wait()
    return port


def twemproxy(serving: int) -> Subject:
    def start(lab: Lab) -> Proxy:
        port = lab.port()
        config = lab.directory() / "nutcracker.yml"
        config.write_text(
            f"bench:\n  listen: {LOOPBACK}:{port}\n  redis: true\n  servers:\n    - {LOOPBACK}:{serving}:1\n"
        )
        flags = ["--conf-file", config, "--stats-addr", LOOPBACK, "--stats-port", lab.port()]
        process = lab.start("twemproxy", [program("nutcracker"), *flags], measured=True)
        process.wait_for_port(port)
        return Proxy(process, port)

    return start
