"""Starts the three services, puts an interlay in front of the first, and sends it traffic."""

import random
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import trio

from crucible.adapters.registry import parse_endpoint
from crucible.cli.comparing import compare
from crucible.cli.demo.services import ORDER_COUNT, Faithful, Hasty, Original, running
from crucible.cli.serving import Signals, say
from crucible.model.arena import SERVING_NAME, Arena, Contender
from crucible.model.endpoint import TcpAddress
from crucible.model.interlay import InterlaySpec
from crucible.runtime.interlay import Interlay
from crucible.store.parquet import ParquetStore
from crucible.v1.summary_pb2 import Summary

CLIENTS = 2
REQUESTS_PER_CLIENT = 400
MAX_TRAFFIC_S = 10


def shop(address: str, seed: int) -> None:
    chance = random.Random(seed)
    with closing(HTTPConnection(address)) as connection:
        for _ in range(REQUESTS_PER_CLIENT):
            trio.from_thread.check_cancelled()
            number = chance.randrange(ORDER_COUNT + 10)
            connection.request("GET", "/products" if chance.random() < 0.2 else f"/orders/{number}")
            connection.getresponse().read()


async def send_traffic(interlay: Interlay, signals: Signals) -> None:
    async def watch() -> None:
        await anext(signals)
        watching.cancel_scope.cancel()

    with trio.move_on_after(MAX_TRAFFIC_S):
        async with trio.open_nursery() as watching:
            watching.start_soon(watch)
            async with trio.open_nursery() as clients:
                for seed in range(CLIENTS):
                    clients.start_soon(trio.to_thread.run_sync, shop, str(interlay.address), seed)
            watching.cancel_scope.cancel()


def run_demo() -> Summary:
    say("demo: an order service has two rewrites. 'faithful' spells its JSON differently; 'hasty' is faster.")
    with (
        running(Original()) as original,
        running(Faithful()) as faithful,
        running(Hasty()) as hasty,
        TemporaryDirectory(prefix="crucible-demo-") as data_dir,
    ):
        serving = parse_endpoint(SERVING_NAME, original, serves=True)
        contenders = (Contender(parse_endpoint("faithful", faithful)), Contender(parse_endpoint("hasty", hasty)))
        spec = InterlaySpec(listen=TcpAddress("127.0.0.1", 0), serving=serving)
        return trio.run(compare, spec, Arena(contenders=contenders), ParquetStore(Path(data_dir)), send_traffic)
