"""A run's native parts with mailboxes for inlets, and no Python runtime around them."""

from collections import Counter
from contextlib import ExitStack

from crucible._native.core.vocabulary import Access, Measure, Outcome, Reason, label
from crucible._native.engine.lane import Lane
from crucible._native.engine.mailbox import Mailbox
from crucible._native.engine.shadow import Shadow
from crucible._native.engine.tap import TapCore
from crucible._native.net.remote import Remote
from crucible._native.wire.fields.rules import Rules
from crucible._native.wire.http.framing import HttpWire
from crucible._native.wire.http.plan import HttpPlan
from crucible._native.wire.http.reader import HttpReader
from crucible._native.wire.http.routes import Routes
from tests.support.http import reply, request
from tests.support.waiting import wait_until

OPENINGS = ((b"GET ", b"HEAD "), (b"POST ", b"PUT ", b"PATCH ", b"DELETE "))
NO_OPENINGS = ((), ())
TOKEN = b"0123456789abcdef"
OTHER_TOKEN = b"fedcba9876543210"
READ, WRITE, OK = request("GET /a"), request("POST /a", body=b"x"), reply()
UNSURE_READ, UNSURE_WRITE = request("OPTIONS /a"), request("PURGE /a")
RARELY = 1e-12


def http_parts():
    plan = HttpPlan(authority="new", uses_tls=False, host=None, prefix="", mark="mark")
    return HttpWire(Routes(), "mark"), HttpReader(Routes(), [plan] * 3), plan


def connected(mailbox):
    tap = TapCore()
    tap.connect(mailbox)
    return tap


class Run(ExitStack):
    """Its contenders are `a`, which is at `server` and may mirror writes, and `b`, which has no address."""

    def __init__(self, server=None, *, ratio=1.0, mirror=False, limit=1 << 20, parts=http_parts, start=True):
        super().__init__()
        wire, reader, plan = parts()
        remotes = Remote(), Remote()
        if server:
            host, port = server.address.rsplit(":", 1)
            remotes[0].set_addresses([(host, int(port))])
        bounds = {"max_connections": 4, "max_attempts": 100_000, "max_bytes": 64 << 20, "max_age_s": 60}
        lanes = [
            Lane(remote=remote, plan=plan, mirrors_writes=mirrors, timeout_s=30, reread_after_s=0, **bounds)
            for remote, mirrors in zip(remotes, (mirror, False), strict=True)
        ]
        self.shadow = Shadow(
            wire=wire,
            reader=reader,
            rules=Rules([], [], []),
            lanes=lanes,
            fingerprint_key=bytes(16),
            sample_ratio=ratio,
            capture_limit_bytes=limit,
        )
        self.batches = []
        if start:
            self.start()

    def start(self):
        self.shadow.start("shadow")
        self.callback(self.shadow.stop)

    def attach(self, mailbox, token=TOKEN, openings=OPENINGS):
        self.shadow.attach_mailbox(mailbox, token, ("a", "b"), openings)

    def tap(self, **terms):
        self.mailbox = Mailbox()
        self.attach(self.mailbox, **terms)
        return connected(self.mailbox)

    def settle(self):
        wait_until(lambda: not self.shadow.is_busy(), "the run has nothing left to do")
        self.batches.append(self.shadow.take_batch())

    def rows(self, table):
        self.settle()
        return [row for batch in self.batches for row in getattr(batch, table).to_pylist()]

    def counts(self, target, words):
        found = Counter()
        for row in self.rows("rollups"):
            if row["target"] == target and (word := words.get(row["measure"])):
                name, keys = word
                found[f"{name} {label(keys(row['key']))}" if keys else name] += row["count"]
        return found

    def traffic(self):
        return self.counts(0, TRAFFIC)

    def results(self, target=1):
        return self.counts(target, RESULTS)


TRAFFIC = {
    Measure.MEASURE_ACCEPTED: ("accepted", Access),
    Measure.MEASURE_DROPPED: ("dropped", Access),
    Measure.MEASURE_SKIPPED_READS: ("read", Reason),
    Measure.MEASURE_SKIPPED_WRITES: ("write", Reason),
    Measure.MEASURE_UNEXAMINED: ("unexamined", None),
    Measure.MEASURE_UNCLEAN_SHUTDOWN: ("unclean", None),
}
RESULTS = {
    Measure.MEASURE_MATCHED: ("matched", None),
    Measure.MEASURE_MISMATCHED: ("mismatched", None),
    Measure.MEASURE_UNSTABLE: ("unstable", Reason),
    Measure.MEASURE_NOT_COMPARED: ("not compared", Reason),
    Measure.MEASURE_FAILED: ("failed", Outcome),
    Measure.MEASURE_WRITE_MISSED: ("missed", None),
}
