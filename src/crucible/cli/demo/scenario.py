"""Puts an interlay in front of the first of three services, sends it traffic, and promotes the sound rewrite."""

import random
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

import trio

from crucible import Client
from crucible.api.server import Server
from crucible.cli.commands import declared
from crucible.cli.comparing import compare
from crucible.cli.demo.services import ORDER_COUNT, Faithful, Hasty, Original, running
from crucible.cli.serving import Signals, say
from crucible.model.settings import ApiSettings, Storage
from crucible.v1.summary_pb2 import ROLE_CONTENDER, Summary

CLIENTS = 2
REQUESTS_BEFORE = 800
REQUESTS_AFTER = 100
MAX_WAIT_S = 10
POLL_S = 0.01


@dataclass
class Shoppers:
    data_dir: Path
    answered: list[bool] = field(default_factory=list)
    done: threading.Event = field(default_factory=threading.Event)
    ending: str = ""

    def shop(self, address: str, seed: int) -> None:
        chance = random.Random(seed)
        with closing(HTTPConnection(address)) as connection:
            while not self.done.is_set():
                trio.from_thread.check_cancelled()
                number = chance.randrange(ORDER_COUNT + 10)
                try:
                    connection.request("GET", "/products" if chance.random() < 0.2 else f"/orders/{number}")
                    response = connection.getresponse()
                    response.read()
                    self.answered.append(response.status < 500)
                except (OSError, HTTPException):
                    self.answered.append(False)
                    connection.close()

    def wait_for(self, more_requests: int) -> None:
        enough, give_up_at = len(self.answered) + more_requests, time.monotonic() + MAX_WAIT_S
        while len(self.answered) < enough and time.monotonic() < give_up_at:
            trio.from_thread.check_cancelled()
            time.sleep(POLL_S)

    def promote(self) -> None:
        """As an operator would: through the API, choosing by the evidence."""
        self.wait_for(REQUESTS_BEFORE)
        with Client.for_data_dir(self.data_dir) as client:
            contenders = [target for target in client.get_summary().targets if target.role == ROLE_CONTENDER]
            best = min(contenders, key=lambda target: target.mismatched).name
            completion = client.complete_run(
                selected_endpoint_uuid=best,
                expected_interlay_revision=client.get_run().interlay_revision,
                acknowledge_warnings=True,
            )
        self.wait_for(REQUESTS_AFTER)
        self.done.set()
        held_ms = completion.held_us / 1000
        self.ending = (
            f"demo: promoted {best!r} under load, behind the same address. Clients were held for {held_ms:.0f} ms, "
            f"and {self.answered.count(False)} of {len(self.answered):,} requests failed."
        )

    async def play(self, server: Server, signals: Signals) -> None:
        async def watch() -> None:
            await anext(signals)
            watching.cancel_scope.cancel()

        (interlay,) = server.plane.node.interlays.values()
        async with trio.open_nursery() as watching:
            watching.start_soon(watch)
            async with trio.open_nursery() as people:
                people.start_soon(trio.to_thread.run_sync, self.promote)
                for seed in range(CLIENTS):
                    people.start_soon(trio.to_thread.run_sync, self.shop, str(interlay.address), seed)
            watching.cancel_scope.cancel()


def run_demo() -> tuple[Summary, str]:
    say("demo: an order service has two rewrites. 'faithful' spells its JSON differently; 'hasty' is faster.")
    with (
        running(Original()) as original,
        running(Faithful()) as faithful,
        running(Hasty()) as hasty,
        TemporaryDirectory(prefix="crucible-demo-") as data_dir,
    ):
        declaration = declared("0", original, {}, contenders=[f"faithful={faithful}", f"hasty={hasty}"])
        shoppers = Shoppers(Path(data_dir))
        summary = trio.run(compare, Storage(shoppers.data_dir), ApiSettings(), declaration, shoppers.play)
    assert summary
    return summary, shoppers.ending
