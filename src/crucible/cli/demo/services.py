"""Three implementations of one order service."""

import gzip
import json
import random
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

ORDER_COUNT = 500
PRODUCTS = {"café crème": 350, "pain au chocolat": 245, "jalapeño bagel": 425, "smørrebrød": 899, "matcha": 515}
DISCOUNT_PERCENTS = (0, 0, 0, 0, 0, 0, 0, 10, 15)


@dataclass(frozen=True)
class Original:
    work_s: float = 0.006

    def total_cents(self, subtotal_cents: int, discount_percent: int) -> int:
        return int((Decimal(subtotal_cents) * (100 - discount_percent) / 100).quantize(Decimal(1), ROUND_HALF_UP))

    def encode(self, document: Any) -> tuple[bytes, dict[str, str]]:
        return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(), {}

    def order(self, number: int) -> dict[str, Any]:
        chance = random.Random(number)
        quantities = {name: chance.randint(1, 4) for name in chance.sample(sorted(PRODUCTS), chance.randint(1, 3))}
        discount = chance.choice(DISCOUNT_PERCENTS)
        subtotal_cents = sum(PRODUCTS[name] * quantity for name, quantity in quantities.items())
        return {
            "id": number,
            "items": [{"product": name, "quantity": quantity} for name, quantity in quantities.items()],
            "discount_percent": discount,
            "total": self.total_cents(subtotal_cents, discount) / 100,
        }

    def answer(self, path: str) -> tuple[int, Any]:
        time.sleep(self.work_s)
        if path == "/products":
            return 200, [{"name": name, "price": cents / 100} for name, cents in PRODUCTS.items()]
        found = re.fullmatch(r"/orders/(\d+)", path)
        if found and int(found[1]) < ORDER_COUNT:
            return 200, self.order(int(found[1]))
        return 404, {"error": "not found"}


@dataclass(frozen=True)
class Faithful(Original):
    """The same answers in other bytes: sorted keys, indentation, escapes and gzip."""

    def encode(self, document: Any) -> tuple[bytes, dict[str, str]]:
        return gzip.compress(json.dumps(document, sort_keys=True, indent=2).encode()), {"Content-Encoding": "gzip"}


@dataclass(frozen=True)
class Hasty(Original):
    """Faster, and a cent short whenever a discount should have been rounded up."""

    work_s: float = 0.002

    def total_cents(self, subtotal_cents: int, discount_percent: int) -> int:
        return subtotal_cents * (100 - discount_percent) // 100


@contextmanager
def running(service: Original) -> Iterator[str]:
    """Yields the service's URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            status, document = service.answer(self.path)
            body, headers = service.encode(document)
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def handle(self) -> None:
            with suppress(ConnectionError):  # A copy that is still on its way at the promotion is hung up on.
                super().handle()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
