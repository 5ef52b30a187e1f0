"""The transport for gateways on this host: a Unix socket in the data directory, which takes each one's mailbox.

Both sides write lines of JSON. No traffic passes here, and the socket's end tells either that the other is gone.
"""

import array
import base64
import json
import logging
import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn
from uuid import uuid4

import trio

from crucible._native.engine.mailbox import Mailbox
from crucible.api.errors import as_shown
from crucible.model.errors import CrucibleError
from crucible.model.notices import PROTOCOL_VERSION, TAPS_FOLDER, socket_address
from crucible.runtime.tap import Gateway, TapPoint
from crucible.service import gateways
from crucible.service.evidence import latest_summary
from crucible.service.plane import Plane
from crucible.store import files

HELLO_TIMEOUT_S = 5
MAX_LINE_BYTES = 4096
RETRY_INTERVAL_S = 0.2

in_thread = partial(trio.to_thread.run_sync, abandon_on_cancel=True)
log = logging.getLogger(__name__)


@contextmanager
def listen(data_dir: Path) -> Iterator[socket.socket]:
    folder = data_dir / TAPS_FOLDER
    files.make_directory(folder)
    for other in folder.glob("*.sock"):
        with socket.socket(socket.AF_UNIX) as probe, socket_address(other) as address, suppress(OSError):
            probe.setblocking(False)
            try:
                probe.connect(address)
            except ConnectionRefusedError:
                other.unlink()
    path = folder / f"{uuid4().hex}.sock"
    with ExitStack() as cleanup, socket_address(path.with_suffix(".draft")) as address:
        listener = files.not_inherited(cleanup.enter_context(socket.create_server(address, family=socket.AF_UNIX)))
        path.with_suffix(".draft").chmod(files.FILE_MODE)
        path.with_suffix(".draft").replace(path)
        cleanup.callback(_remove, path)
        yield listener


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


async def serve_gateways(plane: Plane, listener: socket.socket) -> NoReturn:
    async def converse(stream: trio.SocketStream) -> None:
        files.not_inherited(stream.socket)
        try:
            await _welcome(plane, stream)
        except* (OSError, trio.BrokenResourceError, trio.TooSlowError):
            pass
        except* Exception:  # One gateway must not stop the engine.
            log.exception("a gateway was dropped")

    accepting = trio.SocketListener(files.not_inherited(trio.socket.from_stdlib_socket(listener.dup())))
    await trio.serve_listeners(converse, [accepting])


async def _welcome(plane: Plane, stream: trio.SocketStream) -> None:
    with ExitStack() as cleanup:
        with trio.fail_after(HELLO_TIMEOUT_S):
            line, extras, _, _ = await stream.socket.recvmsg(
                MAX_LINE_BYTES, socket.CMSG_SPACE(4), socket.MSG_CMSG_CLOEXEC
            )
        if not line:
            return
        try:
            with ExitStack() as descriptors:
                received = [descriptor for *_, data in extras for descriptor in array.array("i", data)]
                for descriptor in received:
                    descriptors.callback(os.close, descriptor)
                hello = json.loads(line)
                if hello["version"] != PROTOCOL_VERSION:
                    raise CrucibleError("the engine and this process run different versions of Crucible")
                if (point := await in_thread(gateways.tap_point, plane, hello["name"])) is None:
                    return
                (descriptor,) = received
                gateway = cleanup.enter_context(point.admitted(hello["identity"], Mailbox.adopt(descriptor)))
        except (CrucibleError, ValueError) as error:
            await stream.send_all(_line(refusal=str(error)))
            return
        await _Conversation(plane, point, gateway, stream).hold()


class _Conversation:
    def __init__(self, plane: Plane, point: TapPoint, gateway: Gateway, stream: trio.SocketStream) -> None:
        self._plane, self._point, self._gateway, self._stream = plane, point, gateway, stream
        self._sending = trio.Lock()

    async def hold(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._tell_news, nursery.cancel_scope)
            async for message in self._messages():
                if "heard" in message:
                    self._gateway.heard = message["heard"]
                elif "ask" in message:
                    nursery.start_soon(self._answer, message)
                else:
                    self._gateway.has_said_goodbye = True
                    break
            nursery.cancel_scope.cancel()

    async def _messages(self) -> AsyncIterator[dict[str, Any]]:
        rest = b""
        async for data in self._stream:
            *lines, rest = (rest + data).split(b"\n")
            for line in lines:
                yield json.loads(line)
            if len(rest) > MAX_LINE_BYTES:
                return

    async def _tell_news(self, conversation: trio.CancelScope) -> None:
        while not self._point.is_closed:
            self._gateway.news, generation = trio.Event(), self._point.generation
            try:
                notice = await in_thread(gateways.notice, self._plane, self._point)
            except CrucibleError:
                await trio.sleep(RETRY_INTERVAL_S)
                continue
            await self._send(generation=generation, serving=notice.serving, contender_urls=notice.contender_urls)
            await self._gateway.news.wait()
        conversation.cancel()

    async def _answer(self, message: dict[str, Any]) -> None:
        uuid = str(self._point.spec.uuid)
        try:
            if message["ask"] == "flush":
                answer: object = await self._plane.node.flush_interlay(uuid, message["timeout_s"])
            else:
                summary = await in_thread(latest_summary, self._plane, uuid)
                answer = base64.b64encode(summary.SerializeToString()).decode()
        except Exception as cause:
            error = as_shown(cause)
            await self._send(number=message["number"], error=str(error), reason=error.reason)
        else:
            await self._send(number=message["number"], answer=answer)

    async def _send(self, **message: object) -> None:
        """A gateway that is gone may have said goodbye first, which is still to be read."""
        async with self._sending:
            with suppress(trio.BrokenResourceError):
                await self._stream.send_all(_line(**message))


def _line(**message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"
