from typing import final

from crucible._native.wire.http.credentials import CredentialNames
from crucible._native.wire.protocol import Plan

@final
class HttpPlan(Plan):
    def __new__(
        cls,
        *,
        authority: str,
        uses_tls: bool,
        host: str | None,
        prefix: str,
        mark: str,
        authorization: str | None = None,
        withheld: CredentialNames | None = None,
    ) -> HttpPlan: ...
