"""An export's messages, read as the one Arrow stream that they make up."""

import io
from collections.abc import Callable, Generator

import pyarrow as pa

from crucible.model.arrow_stream import keep_freed_memory
from crucible.v1.evidence_pb2 import ExportEvidenceResponse

Progress = Callable[[int, int], object]


class _Joined(io.RawIOBase):
    def __init__(self, responses: Generator[ExportEvidenceResponse, None, None], progress: Progress | None) -> None:
        self._responses, self._progress = responses, progress
        self._unread = memoryview(b"")
        self._rows = 0

    def readable(self) -> bool:
        return True

    def read_buffer(self, size: int) -> pa.Buffer:
        """pyarrow prefers this to `read`. A batch that lies within one message is not copied."""
        parts = []
        while size and (self._unread or self._advance()):
            parts.append(self._unread[:size])
            self._unread, size = self._unread[size:], size - len(parts[-1])
        return pa.py_buffer(parts[0] if len(parts) == 1 else b"".join(parts))

    def read(self, size: int = -1) -> bytes:
        return bytes(self.read_buffer(size))

    def close(self) -> None:
        self._responses.close()
        super().close()

    def _advance(self) -> bool:
        for response in self._responses:
            self._rows += response.rows
            if self._progress:
                self._progress(self._rows, response.total_rows)
            self._unread = memoryview(response.arrow_ipc)
            if self._unread:
                return True
        return False


def batch_reader(
    responses: Generator[ExportEvidenceResponse, None, None], progress: Progress | None
) -> pa.RecordBatchReader:
    keep_freed_memory()
    return pa.ipc.open_stream(pa.PythonFile(_Joined(responses, progress), "r"))
