"""A FastAPI service that compares its rewrite with itself, with the engine in the same process.

uvicorn --factory examples.fastapi_app:rewrite --port 8001 &
uvicorn --factory examples.fastapi_app:production --port 8000 &
curl 'localhost:8000/orders/[1-100]'
crucible summary
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

import crucible


def production() -> FastAPI:
    engine = crucible.Engine(os.environ.get("DATA_DIR", "crucible-data"))
    tap = engine.compare(
        "orders",
        serving=os.environ.get("SERVING_URL", "http://127.0.0.1:8000"),
        contenders={"rewrite": os.environ.get("REWRITE_URL", "http://127.0.0.1:8001")},
        sample_ratio=0.5,
        route="GET /orders/{id}",
        pin="$.total",
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with engine:
            yield

    app = FastAPI(lifespan=lifespan)
    app.add_middleware(crucible.AsgiMiddleware, tap=tap)

    @app.get("/orders/{number}")
    async def order(number: int) -> dict[str, int]:
        return {"id": number, "total": 250 * number}

    @app.post("/orders", status_code=201)
    async def place(order: dict[str, int]) -> dict[str, int]:
        return order

    return app


def rewrite() -> FastAPI:
    app = FastAPI()

    @app.get("/orders/{number}")
    async def order(number: int) -> dict[str, int]:
        """Every tenth total is wrong."""
        return {"total": 250 * number - (number % 10 == 0), "id": number}

    return app
