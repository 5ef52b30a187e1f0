"""The books of a run: rollups, rows of detail, and the names behind their fingerprints. No payload gets this far.

The shadow thread writes on one page, which Python swaps for a blank one and then has to itself. If Python falls
behind, detail is lost and counted as lost; the counts themselves only lose their operation.
"""
from crucible._native.engine.evidence import COMPARISONS, OBSERVATIONS, ROLLUPS

cimport cython
from libc.stdint cimport UINT32_MAX, int16_t, uint8_t, uint16_t

from crucible._native.core.buffer cimport buffer_append, buffer_free, buffer_reserve, buffer_view
from crucible._native.core.digest cimport fingerprint_of, key_from
from crucible._native.core.histogram cimport bucket_of, precision_bits
from crucible._native.core.span cimport load_word, span, take, to_bytes
from crucible._native.core.tally cimport tally_cell, tally_free
from crucible._native.core.vocabulary cimport (
    ACCESS_WRITE, KIND_STATUS, MEASURE_CONSENSUS, MEASURE_DETAIL_LOST, MEASURE_DIFFERENCE, MEASURE_DISPATCH_LATENCY,
    MEASURE_FAILED, MEASURE_HIDDEN_BY_RULES, MEASURE_LATENCY_RATIO, MEASURE_LATENCY_WINS, MEASURE_MATCHED,
    MEASURE_MISMATCHED, MEASURE_NOT_COMPARED, MEASURE_READ_OUTCOME, MEASURE_SENT_WITHOUT_CREDENTIALS,
    MEASURE_STATUS_CHANGE, MEASURE_TOTAL_LATENCY, MEASURE_TRIVIAL, MEASURE_UNSTABLE, MEASURE_WRITE_MISSED,
    MEASURE_WRITE_OUTCOME, RATIO_SCALE, RESULT_FAILED, RESULT_MATCHED, RESULT_MISMATCHED,
    MEASURE_LOOKUP, MEASURE_UNCROWDED_RATIO, MEASURE_UNKNOWN_ORDER, MEASURE_UNSTABLE_DIFFERENCE, RESULT_UNSTABLE,
    ROLLUP_DIGITS, ROLLUP_WINDOW_S,
)
from crucible._native.engine.consensus cimport Standing, standing_of
from crucible._native.engine.job cimport is_timed
from crucible._native.libs.endian cimport be64toh

cdef enum:
    MAX_OBSERVATIONS = 500000  # on one page
    MAX_ROLLUPS = 262144  # on one page
    MAX_NAMES = 10000  # operations, and as many paths
    WINDOW_US = ROLLUP_WINDOW_S * 1000000


@cython.final
cdef class Page:
    def __cinit__(self):
        self.comparisons = Columns(COMPARISONS, MAX_OBSERVATIONS)
        self.observations = Columns(OBSERVATIONS, MAX_OBSERVATIONS)

    def __dealloc__(self):
        tally_free(&self.rollups)
        buffer_free(&self.names)

    cdef void add(
        self, uint64_t at_us, size_t target, uint64_t operation, Measure measure, uint32_t key, uint64_t path,
        uint64_t amount,
    ) noexcept nogil:
        # A page spans far less than the week that the window's low 16 bits can tell apart.
        cdef uint64_t rest = (at_us // WINDOW_US) << 48 | target << 40 | <uint64_t>measure << 32 | key
        cdef Count* entry = &self.unposted[self.unposted_count]
        entry.key[0], entry.key[1], entry.key[2], entry.value = operation, path, rest, amount
        self.unposted_count += 1
        if self.unposted_count == MAX_UNPOSTED:
            self.post()

    cdef void post(self) noexcept nogil:
        """Look-ups that come in a row wait for memory together."""
        cdef size_t index
        cdef const Count* entry
        cdef uint64_t* cell
        for index in range(self.unposted_count):
            entry = &self.unposted[index]
            cell = tally_cell(&self.rollups, entry.key[0], entry.key[1], entry.key[2], MAX_ROLLUPS)
            if cell == NULL:
                cell = tally_cell(&self.rollups, 0, 0, entry.key[2], UINT32_MAX)
            if cell != NULL:
                cell[0] += entry.value
        self.unposted_count = 0

    cdef rollup_rows(self, uint64_t now_us):
        self.post()
        cdef Columns rows = Columns(ROLLUPS, self.rollups.size)
        cdef uint64_t row[7]
        cdef uint64_t window = now_us // WINDOW_US
        cdef Count* count
        if not rows.reserve(self.rollups.size):
            raise MemoryError
        for index in range(self.rollups.size):
            count = &self.rollups.counts[index]
            row[0] = (window + <int16_t><uint16_t>((count.key[2] >> 48) - window)) * ROLLUP_WINDOW_S
            row[1] = <uint8_t>(count.key[2] >> 40)
            row[2] = count.key[0]
            row[3] = <uint8_t>(count.key[2] >> 32)
            row[4] = <uint32_t>count.key[2]
            row[5] = count.key[1]
            row[6] = count.value
            rows.append(row)
        return rows.to_arrow()

    cdef dict new_names(self):
        cdef Span rest = buffer_view(&self.names)
        names = {}
        while rest.size:
            fingerprint = load_word(take(&rest, 8).data)
            size = load_word(take(&rest, 8).data)
            names[fingerprint] = to_bytes(take(&rest, size)).decode()
        return names


@cython.final
cdef class Ledger:
    def __cinit__(self, bytes fingerprint_key, bint compares_content):
        self.fingerprint_key = key_from(fingerprint_key)
        self.compares_content = compares_content
        self.bucket_bits = precision_bits(ROLLUP_DIGITS)

    def __dealloc__(self):
        tally_free(&self.operations)
        tally_free(&self.paths)

    cdef uint64_t fingerprint(self, Tally* known, Span name) noexcept nogil:
        """0 once there are too many names."""
        cdef uint64_t[2] entry = [fingerprint_of(self.fingerprint_key, name), name.size]
        cdef uint64_t* announced = tally_cell(known, entry[0], 0, 0, MAX_NAMES)
        cdef Buffer* names = &(<Page>self.page).names
        if announced == NULL:
            return 0
        if not announced[0] and buffer_reserve(names, sizeof(entry) + name.size):
            announced[0] = True
            buffer_append(names, span(entry, sizeof(entry)))
            buffer_append(names, name)
        return entry[0]

    cdef void count(self, const Attempt* attempt, Measure measure, uint32_t key) noexcept nogil:
        (<Page>self.page).add(attempt.job.occurred_at_us, attempt.target, attempt.job.operation, measure, key, 0, 1)

    cdef void count_observation(self, const Attempt* attempt) noexcept nogil:
        cdef size_t bucket
        cdef bint wrote = attempt.job.captured.unit.access == ACCESS_WRITE
        self.count(attempt, MEASURE_WRITE_OUTCOME if wrote else MEASURE_READ_OUTCOME, attempt.outcome)
        if attempt.looked_up:
            self.count(attempt, MEASURE_LOOKUP, not attempt.trivial)
        if is_timed(attempt):
            self.count(attempt, MEASURE_DISPATCH_LATENCY, bucket_of(attempt.dispatch_latency_us, self.bucket_bits))
            bucket = bucket_of(attempt.total_latency_us, self.bucket_bits)
            (<Page>self.page).add(attempt.job.occurred_at_us, attempt.target, 0, MEASURE_TOTAL_LATENCY, bucket, 0, 1)

    cdef void count_differences(self, const Attempt* attempt, Measure measure) noexcept nogil:
        cdef size_t index
        for index in range(attempt.difference_count):
            (<Page>self.page).add(
                attempt.job.occurred_at_us, attempt.target, attempt.job.operation, measure,
                attempt.difference_kinds[index], attempt.difference_paths[index], 1,
            )

    cdef void count_result(self, const Attempt* attempt) noexcept nogil:
        """Counts a contender's attempt as exactly one of the five results."""
        cdef const Job* job = attempt.job
        cdef const Attempt* served = &job.attempts[0]
        cdef uint64_t ratio
        cdef size_t bucket
        self.count_observation(attempt)
        if attempt.result == RESULT_MATCHED:
            self.count(attempt, MEASURE_MATCHED, 0)
            if job.served.trivial:
                self.count(attempt, MEASURE_TRIVIAL, 0)
            if attempt.hidden_by_rules:
                self.count(attempt, MEASURE_HIDDEN_BY_RULES, 0)
        elif attempt.result == RESULT_MISMATCHED:
            self.count(attempt, MEASURE_MISMATCHED, 0)
            self.count_differences(attempt, MEASURE_DIFFERENCE)
            if attempt.difference_kinds[0] == KIND_STATUS and attempt.status != served.status:
                self.count(attempt, MEASURE_STATUS_CHANGE, <uint32_t>served.status << 16 | attempt.status)
        elif attempt.result == RESULT_FAILED:
            self.count(attempt, MEASURE_FAILED, attempt.outcome)
        elif attempt.result == RESULT_UNSTABLE:
            self.count(attempt, MEASURE_UNSTABLE, attempt.reason)
            self.count_differences(attempt, MEASURE_UNSTABLE_DIFFERENCE)
        else:
            self.count(attempt, MEASURE_NOT_COMPARED, attempt.reason)
        if attempt.withheld_credentials:
            self.count(attempt, MEASURE_SENT_WITHOUT_CREDENTIALS, 0)
        if attempt.mirrored and job.captured.unit.access == ACCESS_WRITE:
            if not attempt.replied or (attempt.rejected and not job.served.rejected):
                self.count(attempt, MEASURE_WRITE_MISSED, 0)
            if job.overlapped_a_write:
                self.count(attempt, MEASURE_UNKNOWN_ORDER, 0)
        # Two latencies are a pair only if both sides did the same job.
        if is_timed(attempt) and attempt.status == served.status and attempt.trivial == served.trivial:
            ratio = (attempt.dispatch_latency_us + 1ULL) * RATIO_SCALE // (served.dispatch_latency_us + 1ULL)
            bucket = bucket_of(min(ratio, <uint64_t>UINT32_MAX), self.bucket_bits)
            self.count(attempt, MEASURE_LATENCY_RATIO, bucket)
            if not attempt.crowded:
                self.count(attempt, MEASURE_UNCROWDED_RATIO, bucket)

    cdef void write_comparison(self, const Job* job) noexcept nogil:
        cdef Standing standing = standing_of(job, self.compares_content)
        cdef size_t target
        self.count(&job.attempts[0], MEASURE_CONSENSUS, standing.consensus)
        if standing.latency_winner >= 0:
            self.count(&job.attempts[standing.latency_winner], MEASURE_LATENCY_WINS, 0)
        if not (<Page>self.page).comparisons.reserve(1) or not (<Page>self.page).observations.reserve(job.target_count):
            self.count(&job.attempts[0], MEASURE_DETAIL_LOST, 0)
            return
        self.comparison_count += 1
        cdef uint64_t[10] row = [
            self.comparison_count, job.occurred_at_us, job.operation, job.captured.unit.access, standing.expected,
            standing.observed, standing.consensus, standing.latency_winner,
            big_endian_word(&job.trace_id[0]), big_endian_word(&job.trace_id[8]),
        ]
        (<Page>self.page).comparisons.append(row)
        for target in range(job.target_count):
            write_observation((<Page>self.page).observations, self.comparison_count, &job.attempts[target])


cdef inline uint64_t big_endian_word(const uint8_t* data) noexcept nogil:
    return be64toh(load_word(data))


cdef void write_observation(Columns observations, uint64_t comparison_id, const Attempt* attempt) noexcept nogil:
    cdef uint64_t[14] row = [
        comparison_id, attempt.target, attempt.outcome, attempt.result, attempt.reason, attempt.status,
        attempt.reply_bytes, attempt.result_count, attempt.digest.low, attempt.queue_delay_us,
        attempt.dispatch_latency_us, attempt.total_latency_us, attempt.difference_kinds[0], attempt.difference_paths[0],
    ]
    observations.append(row)
