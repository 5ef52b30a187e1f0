"""Applications that do as little as their frameworks allow, so that the middleware's share is at its largest."""

import os
import sys

import uvicorn
from fastapi import FastAPI, Response
from flask import Flask

import crucible
from bench.http.headline import BODY
from bench.processes import LOOPBACK

TAP = "orders"
SAMPLE_RATIO = 0.1


def serve_fastapi(port: str, contender: str = "", data_dir: str = "", engine_core: str = "") -> None:
    app = FastAPI()

    @app.get("/orders/{number}")
    async def order(number: int) -> Response:
        return Response(BODY, media_type="application/json")

    if contender:
        # A thread starts on the cores of the one that made it.
        own_cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {int(engine_core)})
        tap = crucible.Engine(data_dir).compare(
            TAP, serving=f"http://{LOOPBACK}:{port}", contenders={"same": contender}, sample_ratio=SAMPLE_RATIO
        )
        os.sched_setaffinity(0, own_cores)
        app.add_middleware(crucible.AsgiMiddleware, tap=tap)
    uvicorn.run(app, host=LOOPBACK, port=int(port), loop="uvloop", http="httptools", access_log=False)


def flask_app(data_dir: str = "") -> Flask:
    app = Flask(__name__)

    @app.get("/orders/<int:number>")
    def order(number: int) -> tuple[bytes, dict[str, str]]:
        return BODY, {"Content-Type": "application/json"}

    if data_dir:
        app.wsgi_app = crucible.WsgiMiddleware(app.wsgi_app, crucible.attach(data_dir, TAP))
    return app


if __name__ == "__main__":
    serve_fastapi(*sys.argv[1:])
