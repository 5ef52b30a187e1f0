"""Tends the evidence store, whether or not any run is active."""

import logging
import time

import trio

from crucible.store.protocol import EvidenceStore, describe

UPKEEP_INTERVAL_S = 60

log = logging.getLogger(__name__)


async def maintain_forever(store: EvidenceStore) -> None:
    while True:
        try:
            await trio.to_thread.run_sync(store.maintain, time.time(), abandon_on_cancel=True)
        except Exception as error:  # whatever is wrong with the store, production must go on
            log.warning("cannot apply retention and the disk budget: %s", describe(error))
        await trio.sleep(UPKEEP_INTERVAL_S)
