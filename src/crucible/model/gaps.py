"""Which counts are gaps: work that should have been observed and was not."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from crucible._native.core.vocabulary import Access, Consensus, Measure, Outcome, label
from crucible.model import rollups
from crucible.model.books import SERVING
from crucible.model.run import RunRecord
from crucible.v1.summary_pb2 import Gap


class GapRule(NamedTuple):
    """Says that rollups of one measure and key are a gap."""

    measure: int
    key: int
    kind: str
    reason: str = ""

    def gap(self, run: RunRecord, target: int, count: int) -> Gap:
        name = "" if target == SERVING else run.targets[target].name
        return Gap(kind=self.kind, target=name, reason=self.reason, count=count)


GAP_RULES = (
    *(GapRule(Measure.MEASURE_DROPPED, access, "queue_drop", label(access)) for access in Access),
    *(GapRule(Measure.MEASURE_FAILED, outcome, "target_failure", label(outcome)) for outcome in Outcome),
    GapRule(Measure.MEASURE_CONSENSUS, Consensus.CONSENSUS_INCOMPLETE, "incomplete_comparison"),
    GapRule(Measure.MEASURE_WRITE_MISSED, 0, "missed_write"),
    GapRule(Measure.MEASURE_DETAIL_LOST, 0, "lost_evidence"),
    GapRule(Measure.MEASURE_UNCLEAN_SHUTDOWN, 0, "unclean_shutdown"),
)
MEASURES = tuple({rule.measure for rule in GAP_RULES})


def gap_windows(table: pa.Table) -> pa.Table:
    """The gaps among some rollups, the newest first, with `rule`, a place in GAP_RULES, for the measure and the key."""
    measures, keys = np.asarray(table["measure"]), np.asarray(table["key"])
    rules = np.full(table.num_rows, -1, np.int8)
    for place, rule in enumerate(GAP_RULES):
        rules[(measures == int(rule.measure)) & (keys == int(rule.key))] = place
    gaps = rollups.merge(table.drop_columns(["measure", "key"]).append_column("rule", [rules]).filter(rules >= 0))
    return gaps.sort_by([(name, "descending") for name in gaps.column_names])
