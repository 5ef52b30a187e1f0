"""The contender. It knows nothing of Crucible."""

from flask import Flask

app = Flask(__name__)


@app.get("/orders/<int:number>")
def order(number: int) -> dict[str, int]:
    """Every tenth total is wrong."""
    return {"id": number, "total": 250 * number - (number % 10 == 0)}
