from pathlib import Path
from typing import final

@final
class Tls:
    @staticmethod
    def accepting(certificate_file: Path, key_file: Path) -> Tls: ...
    @staticmethod
    def connecting(peer_name: str, ca_file: Path | None = None, verify: bool = True) -> Tls: ...
