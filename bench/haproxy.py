"""haproxy as a subject, for HTTP or for plain TCP."""

from bench.processes import LOOPBACK, Lab, program
from bench.trials import Proxy, Subject


def haproxy(serving: int, mode: str) -> Subject:
    def start(lab: Lab) -> Proxy:
        port = lab.port()
        config = lab.directory() / "haproxy.cfg"
        config.write_text(f"""
            global
                nbthread 1
                maxconn 256
            listen bench
                mode {mode}
                {"http-reuse always" if mode == "http" else ""}
                timeout connect 5s
                timeout client 60s
                timeout server 60s
                bind {LOOPBACK}:{port}
                server serving {LOOPBACK}:{serving}\n""")
        process = lab.start("haproxy", [program("haproxy"), "-db", "-f", config], measured=True)
        process.wait_for_port(port)
        return Proxy(process, port)

    return start
