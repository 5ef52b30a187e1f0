"""A histogram with HdrHistogram's buckets and encoding, for values from 0 up.

It owns its counts and relies on the GIL. Native threads count into rollups with `bucket_of` instead.
"""
import base64
import struct
import zlib

cimport cython

from crucible._native.core.memory cimport allocate_zeroed, release

ENCODING_COOKIE = 0x1c849313
COMPRESSED_COOKIE = 0x1c849314


@cython.final
cdef class Histogram:
    def __cinit__(self, int significant_digits=3, int64_t highest=2**32 - 1):
        if not 1 <= significant_digits <= 5:
            raise ValueError("a histogram has 1 to 5 significant digits")
        if highest < 2:
            raise ValueError("a histogram's highest value is at least 2")
        self.significant_digits = significant_digits
        self.highest = highest
        self.bits = precision_bits(significant_digits)
        self.bucket_count = bucket_of(highest, self.bits) + 1
        self.counts = <int64_t*>allocate_zeroed(self.bucket_count * sizeof(int64_t))
        if self.counts == NULL:
            raise MemoryError

    def __dealloc__(self):
        release(self.counts)

    @cython.always_allow_keywords(False)
    def record(self, int64_t value):
        if <uint64_t>value > <uint64_t>self.highest:
            raise ValueError(f"{value} is outside this histogram's range, 0 to {self.highest}")
        self.counts[bucket_of(value, self.bits)] += 1
        self.total_count += 1

    def add_bucket(self, size_t bucket, int64_t count, /):
        """Adds one row of a rollup."""
        if bucket >= self.bucket_count or count < 0:
            raise ValueError(f"cannot add {count} to bucket {bucket} of {self.bucket_count}")
        self.counts[bucket] += count
        self.total_count += count

    cdef uint64_t top_of(self, size_t bucket) noexcept:
        cdef size_t shift = max(bucket >> self.bits, <size_t>1) - 1
        return ((bucket - (shift << self.bits) + 1) << shift) - 1

    def bucket_top(self, size_t bucket, /):
        """The highest value that a rollup's bucket stands for."""
        return self.top_of(bucket)

    def percentile(self, double percent, /):
        """The top of the bucket that holds that rank (the bottom, for 0), or 0 when nothing is recorded."""
        cdef int64_t rank = max(<int64_t>(min(percent, 100.0) * self.total_count / 100 + 0.5), 1)
        cdef size_t bucket
        for bucket in range(self.bucket_count):
            rank -= self.counts[bucket]
            if rank <= 0:
                return self.top_of(bucket - 1) + 1 if percent == 0 and bucket else self.top_of(bucket)
        return 0

    def encode(self):
        """HdrHistogram's compressed V2 encoding in base64, as its log files hold it."""
        cdef size_t bucket
        cdef int64_t zeroes = 0
        counts = bytearray()
        for bucket in range(self.bucket_count):
            if self.counts[bucket] == 0:
                zeroes += 1
                continue
            if zeroes:
                append_zigzag(counts, -zeroes if zeroes > 1 else 0)
                zeroes = 0
            append_zigzag(counts, self.counts[bucket])
        header = struct.pack(">IIIIQQd", ENCODING_COOKIE, len(counts), 0, self.significant_digits, 1, self.highest, 1.0)
        packed = zlib.compress(header + counts)
        return base64.b64encode(struct.pack(">II", COMPRESSED_COOKIE, len(packed)) + packed)


cdef append_zigzag(bytearray out, int64_t value):
    cdef uint64_t rest = (<uint64_t>value << 1) ^ <uint64_t>(value >> 63)
    # The ninth byte, if reached, carries eight bits.
    for _ in range(8):
        if rest < 0x80:
            break
        out.append(rest & 0x7f | 0x80)
        rest >>= 7
    out.append(rest)
