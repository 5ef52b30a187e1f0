"""What a caller is told when a use case raises."""

import logging

from crucible.model.errors import CrucibleError, UnavailableError
from crucible.store.protocol import describe

log = logging.getLogger(__name__)


class InternalError(CrucibleError):
    status = "INTERNAL"


def as_shown(error: Exception) -> CrucibleError:
    if isinstance(error, CrucibleError):
        return error
    if isinstance(error, OSError):
        return UnavailableError(f"the server's machine refused: {describe(error)}", "SYSTEM_ERROR")
    log.error("a call failed", exc_info=error)
    return InternalError("the server met a fault of its own, which its log describes")


def bearer(authorization: str) -> str:
    scheme, _, key = authorization.strip().partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""
