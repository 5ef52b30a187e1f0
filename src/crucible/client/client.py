"""The ways to make a client, and what it adds to the API's own methods."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from crucible.client.calls import Calls, Transport
from crucible.client.channel import DEFAULT_PORT, GrpcTransport
from crucible.client.discovery import DataDirTransport
from crucible.client.methods import Methods
from crucible.v1.evidence_pb2 import EvidenceTable

if TYPE_CHECKING:
    import pyarrow as pa


class Client(Methods):
    """A connection to a server, which threads may share.

    `https://` before the address, or a `ca_file`, means TLS. Without it, a key is sent to another machine only if
    `insecure`. `timeout_s` replaces the default deadline of every call but a stream, and each call takes its own.
    """

    def __init__(
        self,
        server: str = f"127.0.0.1:{DEFAULT_PORT}",
        *,
        key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout_s: float | None = None,
        insecure: bool = False,
    ) -> None:
        super().__init__(GrpcTransport(server, key, None if ca_file is None else Path(ca_file), insecure), timeout_s)

    @classmethod
    def for_data_dir(
        cls,
        path: str | os.PathLike[str],
        *,
        key: str | None = None,
        timeout_s: float | None = None,
        insecure: bool = False,
    ) -> Self:
        """Finds the server and the admin key there. Raises UnavailableError if no server is running."""
        return cls.over(DataDirTransport(Path(path).absolute(), key, insecure), timeout_s=timeout_s)

    @classmethod
    def over(cls, transport: Transport, *, timeout_s: float | None = None) -> Self:
        client = cls.__new__(cls)
        Calls.__init__(client, transport, timeout_s)
        return client

    def export(
        self,
        *,
        run_uuid: str | None = None,
        table: EvidenceTable | str = "observations",
        progress: Callable[[int, int], object] | None = None,
        timeout_s: float | None = None,
    ) -> "pa.RecordBatchReader":
        """Streams `observations`, `comparisons` or `gaps`. `progress` gets the rows so far, and the rows in all."""
        from crucible.client.arrow import batch_reader

        if isinstance(table, str):
            table = "EVIDENCE_TABLE_" + table.upper().removeprefix("EVIDENCE_TABLE_")
        return batch_reader(self.export_evidence(run_uuid=run_uuid, table=table, timeout_s=timeout_s), progress)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
