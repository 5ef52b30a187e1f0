"""Judges each contender's answer against the served reply. It belongs to the shadow thread.

Only certainty makes a match: when a limit or a broken coding leaves a doubt, the result is "not compared". An answer
that is equivalent to the served one takes its digest, so consensus follows the rules, tolerances included.
"""
import os

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from crucible._native.core.buffer cimport buffer_clear, buffer_free, buffer_recycle, buffer_view
from crucible._native.core.clock cimport NS_PER_US
from crucible._native.core.digest cimport (
    Digest, Hasher, hasher_field, hasher_finish, hasher_start, hasher_word, key_from,
)
from crucible._native.core.memory cimport allocate, release
from crucible._native.core.span cimport equal, literal, take
from crucible._native.core.vocabulary cimport (
    ACCESS_READ, KIND_BODY, KIND_STATUS, MEASURE_ACCEPTED, OUTCOME_SERVER_ERROR, REASON_CLEARED_ON_REREAD,
    REASON_CREDENTIALS_WITHHELD, REASON_NONE, REASON_RACED_WRITE, REASON_TOO_COMPLEX, REASON_UNAUTHORIZED,
    REASON_UNDECODABLE, RESULT_MATCHED, RESULT_MISMATCHED, RESULT_NOT_COMPARED, RESULT_UNSTABLE,
)
from crucible._native.engine.races cimport NO_SESSION
from crucible._native.wire.fields.compare cimport Differences
from crucible._native.wire.protocol cimport Captured

cdef enum:
    KEPT_CAPACITY = 1048576
    MAX_LABELLED_BYTES = 4096
    JOB_GRAIN_BYTES = 256
    MAX_SPARE_JOB_BYTES = 65536


cdef inline bint same_bytes(const Answer* left, const Answer* right) noexcept nogil:
    return equal(left.envelope, right.envelope) and equal(left.coding, right.coding) and equal(left.body, right.body)


cdef Digest served_digest(Key key, const Answer* answer) noexcept nogil:
    """Labels the served reply, and whatever proves equivalent to it. No result depends on it, so a long body's start
    and size are enough."""
    cdef Hasher hasher
    cdef Span body = answer.body
    hasher_start(&hasher, key)
    hasher_field(&hasher, answer.envelope)
    hasher_field(&hasher, answer.coding)
    hasher_word(&hasher, body.size)
    hasher_field(&hasher, take(&body, MAX_LABELLED_BYTES))
    return hasher_finish(&hasher, 0, 0)


cdef inline size_t block_bytes(size_t job_bytes) noexcept nogil:
    return (job_bytes + JOB_GRAIN_BYTES - 1) // JOB_GRAIN_BYTES * JOB_GRAIN_BYTES


cdef inline void move_to(Span* part, uint8_t** room) noexcept nogil:
    if part.size:
        memcpy(room[0], part.data, part.size)
    part.data = room[0]
    room[0] += part.size


cdef inline void note_answer(Attempt* attempt, const Answer* answer, size_t reply_bytes) noexcept nogil:
    attempt.replied = True
    attempt.outcome = answer.outcome
    attempt.status = answer.status
    attempt.rejected = answer.rejected
    attempt.trivial = answer.trivial
    attempt.looked_up = answer.looked_up
    attempt.result_count = answer.result_count
    attempt.reply_bytes = reply_bytes


cdef inline void match(Attempt* attempt) noexcept nogil:
    attempt.result = RESULT_MATCHED
    attempt.digest = attempt.job.attempts[0].digest


cdef inline void set_aside(Attempt* attempt, Reason reason) noexcept nogil:
    attempt.result = RESULT_NOT_COMPARED
    attempt.reason = reason


cdef bint could_be_noise(const Attempt* attempt) noexcept nogil:
    """Whether the contender might differ only for having older or newer data. That does not make a server fail."""
    return attempt.result == RESULT_MISMATCHED and attempt.outcome != OUTCOME_SERVER_ERROR


@cython.final
cdef class Referee:
    def __cinit__(
        self, Reader reader, Comparer comparer, Ledger ledger, WriteClock writes, size_t target_count,
        size_t limit_bytes,
    ):
        self.reader = reader
        self.comparer = comparer
        self.ledger = ledger
        self.writes = writes
        self.target_count = target_count
        self.decode_limit_bytes = limit_bytes
        # Never stored, so that nobody can test a guess at a reply against a digest.
        self.secret = key_from(os.urandom(sizeof(Key)))
        self.served_tree = FieldTree()
        self.contender_tree = FieldTree()

    def __dealloc__(self):
        buffer_free(&self.served_content)
        buffer_free(&self.contender_content)
        buffer_free(&self.name)
        release(self.spare_job)

    cdef Job* open_job(
        self, const Record* header, Span context, Span request, Span reply, uint64_t wall_offset_ns
    ) noexcept nogil:
        """Copies what contenders need out of a record, and counts it as accepted. NULL when memory has run out."""
        cdef Captured captured = Captured(header.unit, context, request)
        cdef Answer served
        cdef size_t target, fixed_bytes = sizeof(Job) + (self.target_count - 1) * sizeof(Attempt)
        memset(&served, 0, sizeof(Answer))
        if not self.reader.read(0, &captured, reply, &served):
            return NULL
        if self.comparer is None and captured.unit.access == ACCESS_READ:  # A write's copy may be made from its answer.
            served.envelope.size = served.coding.size = served.body.size = 0
        cdef size_t size = (
            fixed_bytes + captured.context.size + captured.request.size
            + served.envelope.size + served.coding.size + served.body.size
        )
        cdef Job* job = self.allocate_job(size)
        if job == NULL:
            return NULL
        cdef uint8_t* room = <uint8_t*>job + fixed_bytes
        move_to(&captured.context, &room)
        move_to(&captured.request, &room)
        move_to(&served.envelope, &room)
        move_to(&served.coding, &room)
        move_to(&served.body, &room)
        memset(job, 0, fixed_bytes)
        self.jobs_opened += 1
        job.size = size
        job.number = self.jobs_opened
        job.captured = captured
        job.served = served
        job.key = Key(self.secret.low, self.secret.high + self.jobs_opened)
        job.began_at_ns = header.began_at_ns
        job.captured_at_ns = header.captured_at_ns
        job.occurred_at_us = (header.captured_at_ns + wall_offset_ns) // NS_PER_US
        memcpy(job.trace_id, header.trace_id, sizeof(job.trace_id))
        job.overlapped_a_write = header.overlapped_a_write
        job.follows_a_write = header.follows_a_write
        job.session = header.session
        job.company = header.company
        job.target_count = self.target_count
        job.unfinished = self.target_count - 1
        buffer_clear(&self.name)
        self.reader.name_operation(&captured, &served, &self.name)
        job.operation = self.ledger.fingerprint(&self.ledger.operations, buffer_view(&self.name))
        for target in range(self.target_count):
            job.attempts[target].job = job
            job.attempts[target].target = target
        cdef Attempt* observed = &job.attempts[0]
        note_answer(observed, &served, reply.size)
        observed.dispatch_latency_us = observed.total_latency_us = header.latency_us
        if self.comparer is not None:
            observed.digest = served_digest(job.key, &served)
        self.ledger.count(observed, MEASURE_ACCEPTED, captured.unit.access)
        self.ledger.count_observation(observed)
        return job

    cdef void examine(self, Attempt* attempt, Span reply) noexcept nogil:
        """Sets the attempt's result from the contender's reply."""
        cdef Job* job = attempt.job
        cdef Answer answer
        memset(&answer, 0, sizeof(Answer))
        cdef bint readable = self.reader.read(attempt.target, &job.captured, reply, &answer)
        note_answer(attempt, &answer, reply.size)
        if not readable:
            set_aside(attempt, REASON_TOO_COMPLEX)
        elif attempt.copy.skip == REASON_UNAUTHORIZED and attempt.withheld_credentials:
            set_aside(attempt, REASON_CREDENTIALS_WITHHELD)
        elif answer.doubt != REASON_NONE:
            set_aside(attempt, answer.doubt)
        elif self.comparer is not None:
            self.compare(attempt, answer)
        elif answer.status == job.served.status and answer.rejected == job.served.rejected:
            match(attempt)
        else:
            self.note_difference(attempt, KIND_STATUS, literal("status"))
        # A contender that is sent every write in order has seen later writes only after this request.
        if could_be_noise(attempt) and (
            job.overlapped_a_write
            or (not attempt.mirrored and self.writes.overlapped(&job.captured.unit, NO_SESSION, job.began_at_ns))
        ):
            attempt.result = RESULT_UNSTABLE
            attempt.reason = REASON_RACED_WRITE

    cdef void examine_repeat(self, Attempt* attempt) noexcept nogil:
        """For a reply that is the served one byte for byte, and so need not be read."""
        note_answer(attempt, &attempt.job.served, attempt.job.attempts[0].reply_bytes)
        if attempt.job.served.doubt == REASON_NONE:
            match(attempt)
        else:
            set_aside(attempt, attempt.job.served.doubt)

    cdef void reexamine(self, Attempt* attempt, Span reply) noexcept nogil:
        """A mismatch that is gone on a second read was not stable. The evidence keeps the first answer."""
        cdef Attempt second = attempt[0]
        second.difference_count = 0
        self.examine(&second, reply)
        if second.result == RESULT_MATCHED:
            attempt.result = RESULT_UNSTABLE
            attempt.reason = REASON_CLEARED_ON_REREAD

    cdef void conclude(self, Attempt* attempt) noexcept nogil:
        """The attempt, and perhaps its job, is gone after this."""
        cdef Job* job = attempt.job
        self.ledger.count_result(attempt)
        job.unfinished -= 1
        if job.unfinished == 0:
            self.ledger.write_comparison(job)
            self.release_job(job)

    cdef Job* allocate_job(self, size_t size) noexcept nogil:
        """What a gateway observed is concluded at once, so one block can serve a whole series."""
        cdef Job* job = self.spare_job
        if job == NULL or block_bytes(job.size) != block_bytes(size):
            return <Job*>allocate(block_bytes(size))
        self.spare_job = NULL
        return job

    cdef void release_job(self, Job* job) noexcept nogil:
        if job.size <= MAX_SPARE_JOB_BYTES:
            job, self.spare_job = self.spare_job, job
        if job != NULL:
            release(job)

    cdef void compare(self, Attempt* attempt, Answer answer) noexcept nogil:
        cdef Answer served = attempt.job.served
        if same_bytes(&served, &answer):
            match(attempt)
            return
        cdef Reason doubt = self.reader.decode(&served, &self.served_content, self.decode_limit_bytes)
        cdef Reason trouble = self.reader.decode(&answer, &self.contender_content, self.decode_limit_bytes)
        # A body that the contender alone has garbled is a difference, not a doubt.
        if doubt == REASON_NONE and trouble != REASON_UNDECODABLE:
            doubt = trouble
        if same_bytes(&served, &answer):
            match(attempt)
        else:
            self.compare_fields(attempt, &served, &answer, doubt)
            self.served_tree.clear()
            self.contender_tree.clear()
        buffer_recycle(&self.served_content, KEPT_CAPACITY)
        buffer_recycle(&self.contender_content, KEPT_CAPACITY)

    cdef void compare_fields(self, Attempt* attempt, Answer* served, Answer* answer, Reason doubt) noexcept nogil:
        cdef Differences differences
        cdef size_t index
        cdef bint same_content = equal(served.coding, answer.coding) and equal(served.body, answer.body)
        cdef const Captured* captured = &attempt.job.captured
        cdef bint walked = self.reader.walk(captured, served, self.served_tree, &doubt)
        if not (walked and self.reader.walk(captured, answer, self.contender_tree, &doubt)):
            set_aside(attempt, REASON_TOO_COMPLEX)
            return
        self.comparer.compare(self.served_tree, self.contender_tree, attempt.job.key, &differences)
        attempt.hidden_by_rules = differences.hidden_by_rules
        for index in range(differences.count):
            # Bodies that went in as bytes prove nothing if they could not be read, or were only labelled differently.
            if differences.found[index].kind != KIND_BODY or (doubt == REASON_NONE and not same_content):
                self.note_difference(attempt, differences.found[index].kind, differences.found[index].path)
        if attempt.difference_count == 0 and doubt == REASON_NONE and answer.coding.size:
            self.note_difference(attempt, KIND_BODY, literal("$"))  # The right bytes, under a coding that they lack.
        if attempt.difference_count:
            if not self.comparer.digest(self.contender_tree, attempt.job.key, &attempt.digest):
                attempt.digest = Digest(0, 0)
        elif differences.too_complex or differences.count:
            set_aside(attempt, REASON_TOO_COMPLEX if doubt == REASON_NONE else doubt)
        elif doubt == REASON_NONE or same_content or differences.hidden_by_rules:
            match(attempt)
        else:
            set_aside(attempt, doubt)

    cdef void note_difference(self, Attempt* attempt, Kind kind, Span path) noexcept nogil:
        attempt.result = RESULT_MISMATCHED
        attempt.difference_kinds[attempt.difference_count] = kind
        attempt.difference_paths[attempt.difference_count] = self.ledger.fingerprint(&self.ledger.paths, path)
        attempt.difference_count += 1
