"""What the server does unasked: it retries what failed, counts writes for a rollback, and enforces quotas."""

import logging
from collections.abc import Callable
from functools import partial
from typing import NoReturn

import trio

from crucible.model.errors import AbortedError, CrucibleError, ResourceExhaustedError
from crucible.service import hosting, runs, write_counts
from crucible.service.access import keyless
from crucible.service.organizations import require_room_for_evidence
from crucible.service.plane import Call, Plane
from crucible.v1.run_pb2 import Run
from crucible.v1.summary_pb2 import RUN_STATE_PAUSED, RUN_STATE_RUNNING

INTERVAL_S = 2

log = logging.getLogger(__name__)


async def supervise(plane: Plane) -> NoReturn:
    reported: set[str] = set()
    while True:
        await trio.sleep(INTERVAL_S)
        chores: list[Callable[[], None]] = [partial(_tend, plane, uuid) for uuid in list(plane.stations.held)]
        chores.append(partial(_enforce_quotas, plane))
        problems = set()
        for chore in chores:
            try:
                await trio.to_thread.run_sync(chore, abandon_on_cancel=True)
            except AbortedError:
                pass  # Somebody else has the interlay's turn.
            except Exception as error:  # Whatever is wrong, production must go on.
                problems.add(str(error) if isinstance(error, CrucibleError) else repr(error))
        for problem in problems - reported:
            log.warning("%s", problem)
        reported = problems


def _tend(plane: Plane, uuid: str) -> None:
    with plane.starting:
        if uuid in plane.stations.held:
            with hosting.turn(plane, uuid, timeout_s=0) as station:
                hosting.reconcile(plane, station, uuid)
                write_counts.save_count(plane, station, uuid)


def _enforce_quotas(plane: Plane) -> None:
    for uuid in list(plane.node.runs):
        try:
            with plane.control.reading(None) as transaction:
                record = transaction.first(Run, uuid=uuid)
                if record is None or record.message.state != RUN_STATE_RUNNING:
                    continue
                call = Call(plane, keyless("server", record.organization_uuid))
                require_room_for_evidence(plane, transaction.within(record.organization_uuid))
        except ResourceExhaustedError as error:
            runs.set_state(call, uuid, RUN_STATE_PAUSED, str(error))
