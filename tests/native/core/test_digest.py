import random
import subprocess

import pytest

from crucible._native.core.digest import KEY_BYTES, digest, fingerprint


def openssl_siphash_1_3(key: bytes, message: bytes) -> bytes:
    options = [f"hexkey:{key.hex()}", "size:16", "c-rounds:1", "d-rounds:3"]
    command = ["openssl", "mac", "-binary", *(word for option in options for word in ("-macopt", option)), "SIPHASH"]
    return subprocess.run(command, input=message, capture_output=True, check=True).stdout


@pytest.mark.parametrize("size", [*range(26), 255, 256, 257, 1024, 65_539])
def test_the_digest_is_siphash_1_3(size: int) -> None:
    chance = random.Random(size)
    key, message = chance.randbytes(KEY_BYTES), chance.randbytes(size)
    assert digest(key, message) == openssl_siphash_1_3(key, message)


def test_a_fingerprint_is_half_a_digest_and_never_zero() -> None:
    key = bytes(range(KEY_BYTES))
    for name in ("", "GET /orders/{id}", "$.größe"):
        assert fingerprint(key, name) == int.from_bytes(digest(key, name.encode())[:8], "little") | 1


@pytest.mark.parametrize("size", [0, 15, 17])
def test_a_key_of_another_size_is_refused(size: int) -> None:
    with pytest.raises(ValueError, match="16 bytes"):
        digest(bytes(size), b"")
