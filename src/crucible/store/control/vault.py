"""Encrypts the secrets that the control store holds, with a key that it does not."""

import os
from functools import cached_property
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from crucible.model.errors import CrucibleError
from crucible.store import files

KEY_VARIABLE = "CRUCIBLE_SECRET_KEY"
KEY_FILE = "secret.key"


class Vault:
    def __init__(self, data_dir: Path) -> None:
        self._file = data_dir / KEY_FILE
        self._source = KEY_VARIABLE if KEY_VARIABLE in os.environ else str(self._file)

    def make_key(self) -> None:
        """Unless there is one. Callers must take turns."""
        if KEY_VARIABLE not in os.environ and not self._file.exists():
            files.replace_bytes(self._file, Fernet.generate_key() + b"\n")
        self.seal("")

    def seal(self, secret: str) -> str:
        return self._cipher.encrypt(secret.encode()).decode()

    def unseal(self, sealed: str) -> str:
        try:
            return self._cipher.decrypt(sealed).decode()
        except InvalidToken:
            message = f"{self._source} is not the key that a stored secret was encrypted with: restore that key"
            raise CrucibleError(message, "WRONG_SECRET_KEY") from None

    @cached_property
    def _cipher(self) -> Fernet:
        try:
            return Fernet((os.environ.get(KEY_VARIABLE) or self._file.read_text("utf-8-sig")).strip())
        except (OSError, ValueError):
            raise CrucibleError(f"{self._source} does not hold 32 bytes in base64", "WRONG_SECRET_KEY") from None
