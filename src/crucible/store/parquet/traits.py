"""What a segment holds, as the bits of one number, so that a search for something rare opens few files."""

import numpy as np

from crucible._native.core.vocabulary import Outcome
from crucible.model.detail import ComparisonQuery, Detail
from crucible.model.traces import are_traced

OPERATION_BITS = 512
"""A Bloom filter."""

FIELD_BITS = 32
CONSENSUS_AT = OPERATION_BITS
TRACED_AT = CONSENSUS_AT + FIELD_BITS
TARGETS_AT = TRACED_AT + 1
OBSERVED_FIELDS = ("result", "outcome")


def traits_of(detail: Detail) -> int:
    traits = _values_in(np.asarray(detail.comparisons["consensus"])) << CONSENSUS_AT
    traits |= int(are_traced(detail.comparisons).any()) << TRACED_AT
    for operation in detail.comparisons["operation"].unique().to_pylist():
        traits |= _operation_bits(operation)
    for field in OBSERVED_FIELDS:
        for target, values in enumerate(detail.by_target(field).T):
            traits |= _values_in(values) << _field_at(target, field)
    return traits


def may_hold(traits: int, query: ComparisonQuery, targets: int) -> bool:
    needed = 0 if query.operation is None else _operation_bits(query.operation)
    needed |= 0 if query.consensus is None else 1 << CONSENSUS_AT + query.consensus
    needed |= 0 if query.trace_id is None else 1 << TRACED_AT
    if query.result is not None:
        field, values = "result", 1 << query.result
    elif query.outcome is not None:
        field, values = "outcome", 1 << query.outcome
    else:
        field, values = "outcome", (1 << FIELD_BITS) - 1 - (0 if query.target is None else 1 << Outcome.OUTCOME_SKIP)
    observed = any(traits >> _field_at(target, field) & values for target in query.asked_targets(targets))
    return observed and traits & needed == needed


def _operation_bits(code: int) -> int:
    return 1 << (code >> 16) % OPERATION_BITS | 1 << (code >> 32) % OPERATION_BITS


def _field_at(target: int, field: str) -> int:
    return TARGETS_AT + (target * len(OBSERVED_FIELDS) + OBSERVED_FIELDS.index(field)) * FIELD_BITS


def _values_in(values: np.ndarray) -> int:
    return int(np.bitwise_or.reduce(1 << values.astype(np.uint32)))
