import gc
import gzip
import random
import zlib
from collections.abc import Callable
from functools import partial

import brotli
import pytest
import zstandard

from crucible._native.core.memory import live_allocations
from crucible._native.wire.coding import Decompressor
from crucible._native.wire.workbench import Decoding, decode

Encode = Callable[[bytes], bytes]
LIMIT = 1 << 20
TEXT = b"".join(b"line %d\n" % index for index in range(30_000))


def zstd_stream(body: bytes, window_log: int = 20) -> bytes:
    """A frame that does not declare its size."""
    parameters = zstandard.ZstdCompressionParameters(window_log=window_log)
    stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    return stream.compress(body) + stream.flush()


CODINGS: dict[str, tuple[str, Encode]] = {
    "gzip": ("gzip", gzip.compress),
    "x-gzip": ("X-GZip", gzip.compress),
    "deflate": ("deflate", zlib.compress),
    "raw deflate": ("Deflate", partial(zlib.compress, wbits=-15)),
    "br": ("br", partial(brotli.compress, quality=4)),
    "zstd": ("zstd", zstandard.compress),
    "zstd stream": ("ZSTD", zstd_stream),
}
every_coding = pytest.mark.parametrize(("coding", "encode"), CODINGS.values(), ids=CODINGS)


@every_coding
@pytest.mark.parametrize("size", [0, 1, 4096, 4097, len(TEXT)])
def test_a_body_is_appended_if_it_fits_the_limit(coding: str, encode: Encode, size: int) -> None:
    body = TEXT[:size]
    assert decode(Decompressor(), coding, encode(body), size, b"kept") == (Decoding.OK, b"kept" + body)
    assert decode(Decompressor(), coding, encode(body + b"!"), size, b"kept") == (Decoding.TOO_LARGE, b"kept")


@every_coding
def test_a_bomb_is_stopped(coding: str, encode: Encode) -> None:
    assert decode(Decompressor(), coding, encode(bytes(16 * LIMIT)), LIMIT) == (Decoding.TOO_LARGE, b"")


@every_coding
def test_truncation_and_trailing_junk_are_broken(coding: str, encode: Encode) -> None:
    decompressor, encoded = Decompressor(), encode(TEXT[:500])
    prefixes = [encoded[:size] for size in range(len(encoded))]
    for damaged in (*prefixes, encoded + b"\0", encoded + b"junk and more junk"):
        assert decode(decompressor, coding, damaged, LIMIT) == (Decoding.BROKEN, b"")


@every_coding
def test_only_gzip_and_zstd_streams_concatenate(coding: str, encode: Encode) -> None:
    expected = (Decoding.OK, b"one two") if coding.lower().endswith(("gzip", "zstd")) else (Decoding.BROKEN, b"")
    assert decode(Decompressor(), coding, encode(b"one ") + encode(b"") + encode(b"two"), LIMIT) == expected


def test_a_wrong_checksum_is_broken() -> None:
    encoded = bytearray(gzip.compress(TEXT))
    encoded[-8] ^= 1
    assert decode(Decompressor(), "gzip", bytes(encoded), LIMIT) == (Decoding.BROKEN, b"")


def test_the_zstd_window_is_bounded() -> None:
    assert decode(Decompressor(), "zstd", zstd_stream(TEXT, window_log=23), LIMIT) == (Decoding.OK, TEXT)
    assert decode(Decompressor(), "zstd", zstd_stream(TEXT, window_log=24), LIMIT) == (Decoding.TOO_LARGE, b"")


@pytest.mark.parametrize("coding", ["", "identity", "compress", "gzip, br"])
def test_other_codings_are_unknown(coding: str) -> None:
    assert decode(Decompressor(), coding, gzip.compress(b""), LIMIT) == (Decoding.UNKNOWN_CODING, b"")


def test_a_decompressor_survives_any_failure_and_leaks_nothing() -> None:
    chance = random.Random(1)
    gc.collect()
    before = live_allocations()
    decompressor = Decompressor()
    for coding, encode in chance.choices(list(CODINGS.values()), k=300):
        encoded = encode(TEXT[:5000])
        damaged = bytearray(encoded)
        damaged[chance.randrange(len(damaged))] ^= 1 << chance.randrange(8)
        decode(decompressor, coding, bytes(damaged), chance.choice([100, LIMIT]))
        assert decode(decompressor, coding, encoded, LIMIT) == (Decoding.OK, TEXT[:5000])
    del decompressor
    assert live_allocations() == before
