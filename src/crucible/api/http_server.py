"""The HTTP transport, on a thread of its own: the metrics, and a health check."""

import logging
import socket
import threading

import uvicorn
from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from crucible.api.errors import as_shown, bearer
from crucible.api.metrics import Collector
from crucible.model.interlay import Certificate
from crucible.service import telemetry
from crucible.service.plane import Call, Plane

MAX_CONNECTIONS = 256
STOP_TIMEOUT_S = 2
STATUSES = {"UNAUTHENTICATED": 401, "PERMISSION_DENIED": 403, "UNAVAILABLE": 503}
THREAD_NAME = "crucible-http"


def _is_not_our_chatter(record: logging.LogRecord) -> bool:
    return record.threadName != THREAD_NAME or record.levelno >= logging.ERROR


# uvicorn's own settings for these would also silence a host that runs on it.
for _name in ("uvicorn.error", "uvicorn.access"):
    logging.getLogger(_name).addFilter(_is_not_our_chatter)


def application(plane: Plane) -> Starlette:
    def metrics(request: Request) -> Response:
        try:
            caller = plane.caller_of(bearer(request.headers.get("authorization", "")))
            counts = telemetry.counts(Call(plane, caller))
        except Exception as cause:
            error = as_shown(cause)
            challenge = {"WWW-Authenticate": "Bearer"} if error.status == "UNAUTHENTICATED" else None
            return JSONResponse(
                {"reason": error.reason, "message": str(error)}, STATUSES.get(error.status, 500), challenge
            )
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(Collector(counts)), headers={"Content-Type": content_type})

    return Starlette(routes=[Route("/metrics", metrics), Route("/api/health", JSONResponse({"status": "SERVING"}))])


class HttpServer:
    def __init__(self, plane: Plane, listener: socket.socket, certificate: Certificate | None) -> None:
        config = uvicorn.Config(
            application(plane),
            ws="none",
            lifespan="off",
            log_config=None,
            loop="asyncio",
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=STOP_TIMEOUT_S,
            ssl_certfile=certificate.chain_file if certificate else None,
            ssl_keyfile=certificate.key_file if certificate else None,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name=THREAD_NAME, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join(STOP_TIMEOUT_S + 1)
