"""Comparison ids and page tokens. Each begins with a tag, so that it is refused anywhere but where it was given out."""

import hashlib
import re
from uuid import UUID

from crucible.model.errors import InvalidArgumentError

MAX_PAGE_SIZE = 500


class Cursors:
    """Of one list of one run."""

    def __init__(self, run_uuid: UUID, listed: str, numbers: int = 1) -> None:
        self._tag = hashlib.blake2b(run_uuid.bytes + listed.encode(), digest_size=5).hexdigest()
        self._pattern = re.compile(self._tag + "-(0|[1-9][0-9]{0,17})" * numbers)

    def spell(self, *numbers: int) -> str:
        return "-".join([self._tag, *map(str, numbers)])

    def read(self, text: str, problem: str, reason: str) -> tuple[int, ...]:
        if not (match := self._pattern.fullmatch(text)):
            raise InvalidArgumentError(problem, reason)
        return tuple(map(int, match.groups()))

    def read_page_token(self, token: str) -> tuple[int, ...]:
        return self.read(token, "page_token was not given out by this list of this run", "BAD_PAGE_TOKEN")


def checked_size(size: int, field: str) -> int:
    if not 1 <= size <= MAX_PAGE_SIZE:
        raise InvalidArgumentError(f"{field} is 1 to {MAX_PAGE_SIZE}, not {size}", f"BAD_{field.upper()}")
    return size
