"""A server with its real gRPC API, in a thread of the test's process or in a process of its own."""

import re
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import pytest
import trio

from crucible import Client
from crucible.api.server import open_server
from crucible.model.declaration import Declaration
from crucible.model.errors import CrucibleError, first_leaf
from crucible.model.settings import ApiSettings, Storage
from crucible.v1.arena_pb2 import Arena, Contender
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.key_pb2 import Key
from crucible.v1.organization_pb2 import Member, Organization
from tests.support.process import Crucible
from tests.support.waiting import DEADLINE_S, wait_until

# -P keeps the modules beside the script from hiding those of the same name.
CRASHING = (sys.executable, "-P", Path(__file__).with_name("crashing.py"))


@contextmanager
def refused(status: str, reason: str = "", match: str | None = None) -> Iterator[pytest.ExceptionInfo[CrucibleError]]:
    with pytest.raises(CrucibleError, match=match) as caught:
        yield caught
    assert (caught.value.status, caught.value.reason) == (status, reason or status), caught.value


def stage(client: Client, serving: str, contender: str, *, mirror_writes: bool = False, **settings: Any) -> str:
    """Makes the endpoints `old` and `new`, the interlay `shop` and the arena `trial`. Returns the address."""
    client.create_endpoint(endpoint=Endpoint(name="old", url=serving))
    client.create_endpoint(endpoint=Endpoint(name="new", url=contender))
    interlay = client.create_interlay(interlay=Interlay(name="shop", listen="0", serving_endpoint_uuid="old"))
    contenders = [Contender(endpoint_uuid="new", mirror_writes=mirror_writes)]
    client.create_arena(arena=Arena(name="trial", interlay_uuid="shop", contenders=contenders, **settings))
    return interlay.listen


def wait_for_results(client: Client, count: int) -> None:
    def has_them() -> bool:
        summary = client.get_summary(run_uuid="latest")
        return summary.traffic.seen >= count and not any(target.pending for target in summary.targets)

    wait_until(has_them, f"{count} requests have been dealt with")


def complete(client: Client, select: str = "new", **fields: Any) -> Any:
    if "expected_interlay_revision" not in fields:
        fields["expected_interlay_revision"] = client.get_interlay(interlay_uuid="shop").revision
    return client.complete_run(selected_endpoint_uuid=select, **{"acknowledge_warnings": True} | fields)


def actions(client: Client) -> list[str]:
    """The audit log, the oldest first."""
    return [event.action for event in client.iter_audit_events()][::-1]


class LocalServer:
    def __init__(self, data_dir: Path, declaration: Declaration | None = None, **api: Any) -> None:
        self.data_dir = data_dir
        self._clients = ExitStack()
        opened: Future[Any] = Future()

        async def serve() -> None:
            self._stop, self._token = trio.Event(), trio.lowlevel.current_trio_token()
            try:
                async with open_server(Storage(data_dir), ApiSettings(**api), declaration or Declaration()) as server:
                    opened.set_result(server)
                    await self._stop.wait()
                    await server.drain()
            except Exception as error:
                if opened.done():
                    raise
                opened.set_exception(first_leaf(error))

        self._thread = threading.Thread(target=trio.run, args=(serve,))
        self._thread.start()
        server = opened.result(DEADLINE_S)
        self.plane, self.address, self.warnings = server.plane, server.address, server.warnings
        self.key = (data_dir / "admin.key").read_text().strip()
        self.admin = self.client(self.key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._clients.close()
        if self._thread.is_alive():
            self._token.run_sync_soon(self._stop.set)
            self._thread.join()

    def client(self, key: str | None) -> Client:
        return self._clients.enter_context(Client(self.address.grpc, key=key, ca_file=self.address.certificate_file))

    def member(self, name: str, role: str = "member", grants: tuple[str, ...] = ()) -> Client:
        self.admin.create_member(member=Member(name=name, role=f"MEMBER_ROLE_{role.upper()}"))
        for endpoint in grants:
            permissions = ["PERMISSION_READ", "PERMISSION_WRITE"]
            self.admin.set_grant(member_uuid=name, endpoint_uuid=endpoint, permissions=permissions)
        return self.client(self.admin.create_key(key=Key(member_uuid=name)).secret)

    def organization(self, name: str, **quotas: int) -> Client:
        return self.client(
            self.admin.create_organization(organization=Organization(name=name, quotas=quotas)).admin_key
        )


class Served(Crucible):
    """`crucible serve`. Its `address` is the gRPC API's."""

    def __init__(self, directory: Path, data_dir: Path, *flags: object, **options: Any) -> None:
        self.data_dir = data_dir
        super().__init__(directory, "serve", "--data-dir", data_dir, "--grpc", "0", "--http", "0", *flags, **options)
        self.metrics_address = re.search(r"metrics at (\S+)/metrics", self.log)[1]
        self.admin = Client.for_data_dir(data_dir)

    def kill(self) -> None:
        if hasattr(self, "admin"):
            self.admin.close()
        super().kill()
