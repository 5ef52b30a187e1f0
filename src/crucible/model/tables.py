"""The contract's three tables in Arrow, made from stored rows. A test holds them equal to the views of analytics.sql.

Text is dictionary-encoded, and each dictionary is fixed before the first row, as an Arrow IPC file requires.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crucible._native.core.vocabulary import Access, Consensus, Kind, Outcome, Reason, Result, label
from crucible.model.arrow_stream import Table
from crucible.model.books import SERVING
from crucible.model.evidence import RunEvidence, display_name
from crucible.model.gaps import GAP_RULES
from crucible.model.run import Semantics
from crucible.model.traces import spelled_trace_ids


class Words:
    """Gives each small number its word, or null."""

    def __init__(self, words: Iterable[object]) -> None:
        texts = [None if word is None else str(word) for word in words]
        distinct = list(dict.fromkeys(text for text in texts if text is not None))
        places = {text: place for place, text in enumerate(distinct)}
        self._dictionary = pa.array(distinct or [""], pa.string())
        self._places = np.array([places.get(text or "", 0) for text in texts], np.min_scalar_type(-len(texts) - 1))
        self._type = pa.dictionary(pa.from_numpy_dtype(self._places.dtype), pa.string())
        self._present = np.array([text is not None for text in texts])
        self._first = int(self._present.argmax())
        # A lookup is ten times slower than arithmetic, which will do where the words come in order after any nulls.
        in_order = np.clip(np.arange(len(texts)) - self._first, 0, len(self._dictionary) - 1)
        self._is_in_order = self._present[self._first :].all() and np.array_equal(self._places, in_order)

    def of(self, numbers: pa.Array | np.ndarray) -> pa.Array:
        numbers = np.asarray(numbers)
        if self._is_in_order:
            places = numbers.clip(self._first, self._first + len(self._dictionary) - 1).astype(self._places.dtype)
            places -= self._first
            present = _bitmap(numbers >= self._first) if self._first else None
        else:
            places, present = self._places.take(numbers), _bitmap(self._present.take(numbers))
        buffers = [present, pa.py_buffer(places)]
        return pa.DictionaryArray.from_buffers(self._type, len(places), buffers, self._dictionary)


class Fingerprints:
    """Numbers the fingerprints of a column from 1. Fingerprint 0 is number 0, and so is any that was not foreseen."""

    def __init__(self, codes: Iterable[int]) -> None:
        self.codes = sorted({0, *codes})
        self._codes = pa.array(self.codes, pa.uint64())

    def numbers(self, column: pa.Array) -> np.ndarray:
        codes = np.asarray(column)
        numbers = np.zeros(len(codes), np.min_scalar_type(len(self.codes)))
        if len(named := np.flatnonzero(codes != 0)):
            numbers[named] = np.asarray(pc.index_in(codes[named], self._codes).fill_null(0))
        return numbers


def _bitmap(flags: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _labels(vocabulary: type[IntEnum], *, zero_is_null: bool = False) -> Words:
    return Words(None if zero_is_null and not member else label(member) for member in sorted(vocabulary))


def _same(**values: object) -> Callable[[int], dict[str, pa.Array]]:
    dictionaries = {name: pa.array([str(value)]) for name, value in values.items()}

    def columns(rows: int) -> dict[str, pa.Array]:
        zeroes = pa.array(np.zeros(rows, np.int8))
        return {name: pa.DictionaryArray.from_arrays(zeroes, word, safe=False) for name, word in dictionaries.items()}

    return columns


def _kept(rows: pa.RecordBatch, *names: str) -> dict[str, pa.Array]:
    return {name: rows[name] for name in names}


def _names(evidence: RunEvidence, codes: Sequence[int], *, zero_is_null: bool = False) -> Words:
    return Words(None if zero_is_null and not code else display_name(evidence.names, code) for code in codes)


def comparisons_table(evidence: RunEvidence, codes: Iterable[int]) -> Table:
    run, serving = evidence.run, evidence.run.targets[SERVING]
    operations = Fingerprints(codes)
    owners = _same(
        run_uuid=run.run_uuid,
        arena_uuid=run.arena_uuid,
        organization_uuid=run.organization_uuid,
        interlay_uuid=run.interlay_uuid,
    )
    source = _same(
        source_endpoint_uuid=serving.endpoint_uuid,
        source_endpoint_kind=run.endpoint_kind,
        protocol_family=run.protocol_family,
        adapter_id=run.adapter_id,
        dispatch_plan=serving.dispatch_plan,
        node=run.node,
        listener=run.listener,
        connection_mode=run.connection_mode,
    )
    classes, consensus, names = _labels(Access), _labels(Consensus), _names(evidence, operations.codes)
    fingerprints = Words(f"{code:016x}" for code in operations.codes)
    routes = Words(display_name(evidence.names, code) if code in evidence.names else None for code in operations.codes)
    winners = Words([None, *(target.name for target in run.targets)])
    winner_uuids = Words([None, *(target.endpoint_uuid for target in run.targets)])
    retention = pa.scalar(run.retention_us, pa.duration("us"))

    def table(rows: pa.RecordBatch) -> pa.RecordBatch:
        operation, winner = operations.numbers(rows["operation"]), np.asarray(rows["latency_winner"]) + 1
        return pa.record_batch(
            {
                "comparison_id": rows["comparison_id"],
                **owners(len(rows)),
                "occurred_at": rows["occurred_at"],
                **source(len(rows)),
                "adapter_version": np.full(len(rows), run.adapter_version, np.uint8),
                "dispatch_plan_version": np.full(len(rows), serving.dispatch_plan_version, np.uint8),
                "operation_class": classes.of(rows["operation_class"]),
                "operation_fingerprint": fingerprints.of(operation),
                "operation": names.of(operation),
                "route": routes.of(operation),
                **_kept(rows, "expected_targets", "observed_targets"),
                "consensus": consensus.of(rows["consensus"]),
                "latency_winner": winners.of(winner),
                "latency_winner_endpoint_uuid": winner_uuids.of(winner),
                "expires_at": pc.add(rows["occurred_at"], retention),
                "trace_id": spelled_trace_ids(rows),
            }
        )

    return table


def observations_table(evidence: RunEvidence, codes: Iterable[int]) -> Table:
    run = evidence.run
    paths = Fingerprints(codes)
    owner = _same(run_uuid=run.run_uuid)
    manner = _same(endpoint_kind=run.endpoint_kind, comparison_semantics=run.semantics)
    by_target = {
        "target": Words(target.name for target in run.targets),
        "role": Words(["serving", *["contender"] * (len(run.targets) - 1)]),
        "endpoint_uuid": Words(target.endpoint_uuid for target in run.targets),
        "dispatch_plan": Words(target.dispatch_plan for target in run.targets),
    }
    plan_versions = bytes(target.dispatch_plan_version for target in run.targets)
    outcomes, results, reasons = _labels(Outcome), _labels(Result), _labels(Reason, zero_is_null=True)
    kinds, path_names = _labels(Kind, zero_is_null=True), _names(evidence, paths.codes, zero_is_null=True)

    def table(rows: pa.RecordBatch) -> pa.RecordBatch:
        status = np.asarray(rows["status"])
        # Signed and never null, because pandas and most readers of CSV would otherwise round it to a float.
        digest = rows["digest"].view(pa.int64()) if run.semantics is Semantics.CANONICAL else np.zeros(len(rows), int)
        return pa.record_batch(
            {
                "comparison_id": rows["comparison_id"],
                **owner(len(rows)),
                **{name: words.of(rows["target"]) for name, words in by_target.items()},
                "dispatch_plan_version": np.frombuffer(plan_versions * (len(rows) // len(run.targets)), np.uint8),
                **manner(len(rows)),
                "outcome": outcomes.of(rows["outcome"]),
                "result": results.of(rows["result"]),
                "reason": reasons.of(rows["reason"]),
                "status": pa.Array.from_buffers(pa.uint16(), len(rows), [_bitmap(status != 0), pa.py_buffer(status)]),
                **_kept(rows, "reply_bytes", "result_count"),
                "digest": digest,
                **_kept(rows, "queue_delay_us", "dispatch_latency_us", "total_latency_us"),
                "difference_kind": kinds.of(rows["difference_kind"]),
                "difference_path": path_names.of(paths.numbers(rows["difference_path"])),
            }
        )

    return table


def gaps_table(evidence: RunEvidence, codes: Iterable[int]) -> Table:
    """From the rows of `gap_windows`."""
    run = evidence.run
    operations = Fingerprints(codes)
    owners = _same(
        run_uuid=run.run_uuid,
        arena_uuid=run.arena_uuid,
        organization_uuid=run.organization_uuid,
        interlay_uuid=run.interlay_uuid,
        node=run.node,
    )
    kinds, reasons = Words(rule.kind for rule in GAP_RULES), Words(rule.reason or None for rule in GAP_RULES)
    contenders = Words([None, *(target.name for target in run.targets[1:])])
    contender_uuids = Words([None, *(target.endpoint_uuid for target in run.targets[1:])])
    names = _names(evidence, operations.codes, zero_is_null=True)

    def table(rows: pa.RecordBatch) -> pa.RecordBatch:
        return pa.record_batch(
            {
                **owners(len(rows)),
                "window_start": rows["window_start"].cast(pa.timestamp("us", "UTC")),
                "window_s": rows["window_s"],
                "kind": kinds.of(rows["rule"]),
                "reason": reasons.of(rows["rule"]),
                "target": contenders.of(rows["target"]),
                "endpoint_uuid": contender_uuids.of(rows["target"]),
                "operation": names.of(operations.numbers(rows["operation"])),
                "count": rows["count"],
            }
        )

    return table
