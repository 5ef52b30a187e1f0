import trio

from crucible._native.wire.transcript import Transcript
from crucible.adapters.http.adapter import HttpAdapter
from crucible.adapters.registry import parse_endpoint
from crucible.model.arena import Arena, Contender
from crucible.model.endpoint import TcpAddress
from crucible.model.interlay import InterlaySpec

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


class Rig:
    """The native HTTP parts as the adapter builds them, with no socket."""

    def __init__(self, *routes, contender="http://new:81", forward_credentials=False, **arena):
        serving = parse_endpoint("serving", "http://old", serves=True)
        self.spec = InterlaySpec(listen=TcpAddress("127.0.0.1", 0), serving=serving, routes=routes)
        contenders = (Contender(parse_endpoint("new", contender), forward_credentials=forward_credentials),)
        serving = trio.run(HttpAdapter().serving, self.spec)
        self.wire = serving.wire
        self.comparing = trio.run(HttpAdapter().comparing, self.spec, serving, Arena(contenders=contenders, **arena))

    def transcript(self, requests=(), replies=()):
        transcript = Transcript(self.wire)
        for piece in requests:
            transcript.client_sends(piece)
        for piece in replies:
            transcript.server_sends(piece)
        return transcript

    def entry(self, request, reply=OK):
        (entry,) = self.transcript([request], [reply]).entries
        return entry

    def copy(self, request, reply=OK):
        return Transcript(self.wire).copy(
            self.entry(request, reply), self.comparing.plans[0].native, self.comparing.reader
        )

    def read(self, request, reply=OK):
        return Transcript(self.wire).read(self.entry(request, reply), self.comparing.reader)


def request(line, *fields):
    return "\r\n".join((f"{line} HTTP/1.1", "Host: front", *fields, "", "")).encode()
