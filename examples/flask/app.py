"""A Flask service whose workers all feed one engine, in another process. From this folder:

gunicorn rewrite:app --bind 127.0.0.1:8001 &
crucible serve --config crucible.toml &
gunicorn app:app --bind 127.0.0.1:8000 --workers 4 &
curl 'localhost:8000/orders/[1-100]'
crucible summary
"""

import os
import sys

from flask import Flask, request

import crucible

app = Flask(__name__)
app.wsgi_app = crucible.WsgiMiddleware(app.wsgi_app, crucible.attach("crucible-data", "orders"))


@app.get("/orders/<int:number>")
def order(number: int) -> dict[str, int]:
    return {"id": number, "total": 250 * number}


@app.post("/orders")
def place() -> tuple[dict[str, int], int]:
    return request.get_json(), 201


@app.get("/worker")
def worker() -> dict[str, object]:
    """A worker stays light, because the engine does the rest."""
    return {
        "pid": os.getpid(),
        "loaded": [name for name in ("grpc", "numpy", "pyarrow", "trio") if name in sys.modules],
    }
