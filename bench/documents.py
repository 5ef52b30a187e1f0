"""Seeded JSON documents in the shapes that APIs return, and other spellings of them."""

import json
import random
import uuid
from collections.abc import Callable
from typing import Any

Record = Callable[[random.Random], dict[str, Any]]

WORDS = "the order was shipped from our north warehouse after payment cleared and a courier confirmed delivery".split()  # noqa: SIM905
FOREIGN_WORDS = ["café", "größe", "доставка", "заказ", "注文", "配送状況", "ありがとう", "📦", "naïve", "ok"]


def _sentence(chance: random.Random, words: list[str], most: int) -> str:
    return " ".join(chance.choices(words, k=chance.randint(most // 3, most)))


def _time(chance: random.Random) -> str:
    return f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}T{chance.randint(0, 23):02}:15:00Z"


def _order(chance: random.Random) -> dict[str, Any]:
    return {
        "id": str(uuid.UUID(int=chance.getrandbits(128))),
        "created_at": _time(chance),
        "status": chance.choice(["paid", "shipped", "refunded"]),
        "customer": {"id": chance.randrange(10**6), "name": _sentence(chance, WORDS, 3), "vip": chance.random() < 0.2},
        "items": [
            {"sku": f"A-{chance.randrange(10**4)}", "quantity": chance.randint(1, 9), "price": price / 100}
            for price in chance.sample(range(10**4), chance.randint(1, 3))
        ],
        "coupon": None,
    }


def _repository(chance: random.Random) -> dict[str, Any]:
    name = "/".join(chance.sample(WORDS, 2))
    links = {f"{link}_url": f"https://api.example.com/repos/{name}/{link}" for link in ("issues", "pulls", "tags")}
    return {"full_name": name, "private": False, **links, "stargazers_count": chance.randrange(5000)}


def _article(chance: random.Random) -> dict[str, Any]:
    paragraphs = (f'{_sentence(chance, WORDS, 40)} "{chance.choice(WORDS)}".' for _ in range(3))
    return {"title": _sentence(chance, WORDS, 6), "published": _time(chance), "body": "\n\n".join(paragraphs)}


def _message(chance: random.Random) -> dict[str, Any]:
    return {"author": chance.choice(FOREIGN_WORDS), "sent": _time(chance), "text": _sentence(chance, FOREIGN_WORDS, 15)}


def _series(chance: random.Random) -> dict[str, Any]:
    start = 1_790_000_000 + chance.randrange(10**6)
    points = [[start + 60 * step, round(chance.gauss(50, 30), chance.choice([2, 6, 14]))] for step in range(8)]
    return {"metric": chance.choice(WORDS), "points": points}


SHAPES: dict[str, Record] = {
    "orders": _order,
    "links": _repository,
    "prose": _article,
    "multilingual": _message,
    "numbers": _series,
}


def document(shape: str, size_bytes: int, seed: int) -> bytes:
    """Compact UTF-8, within half a record of `size_bytes`."""
    chance = random.Random(seed)
    records: list[dict[str, Any]] = []
    size = 0
    while not records or size + size / len(records) / 2 < size_bytes:
        records.append(SHAPES[shape](chance))
        size += len(_compact(records[-1])) + 1
    return _compact({"data": records, "has_more": False})


def respell(text: bytes) -> bytes:
    """What a rewrite in another language might send: sorted names, spaces and escapes."""
    return json.dumps(json.loads(text), sort_keys=True).encode()


def _compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()
