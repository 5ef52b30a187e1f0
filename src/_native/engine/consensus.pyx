"""What the targets of one finished comparison agree on, and which of those that agree was fastest. It has no state."""
from crucible._native.core.digest cimport same_digest
from crucible._native.core.vocabulary cimport (
    CONSENSUS_AGREED, CONSENSUS_INCOMPLETE, CONSENSUS_NO_CONSENSUS, CONSENSUS_OBSERVED, CONSENSUS_PARTIAL, OUTCOME_SKIP,
)
from crucible._native.engine.job cimport Attempt, is_timed


cdef inline bint agree(const Attempt* left, const Attempt* right) noexcept nogil:
    return left.digest.low | left.digest.high != 0 and same_digest(left.digest, right.digest)


cdef const Attempt* majority_member(const Job* job, size_t expected) noexcept nogil:
    """A target that is missing still counts against the majority."""
    cdef size_t candidate, other, votes
    for candidate in range(job.target_count):
        votes = 0
        for other in range(candidate, job.target_count):
            votes += agree(&job.attempts[candidate], &job.attempts[other])
        if 2 * votes > expected:
            return &job.attempts[candidate]
    return NULL


cdef Standing standing_of(const Job* job, bint compares_content) noexcept nogil:
    cdef Standing standing = Standing(CONSENSUS_INCOMPLETE, 0, 0, -1)
    cdef const Attempt* attempt
    cdef const Attempt* majority = NULL
    cdef const Attempt* fastest = NULL
    cdef size_t target
    for target in range(job.target_count):
        standing.expected += job.attempts[target].outcome != OUTCOME_SKIP
        standing.observed += job.attempts[target].replied
    if not compares_content:
        standing.consensus = CONSENSUS_OBSERVED if standing.observed == standing.expected else CONSENSUS_PARTIAL
    else:
        majority = majority_member(job, standing.expected)
        if standing.observed == standing.expected:
            standing.consensus = CONSENSUS_NO_CONSENSUS if majority == NULL else CONSENSUS_AGREED
        if majority == NULL:
            return standing
    for target in range(job.target_count):
        attempt = &job.attempts[target]
        if not is_timed(attempt):
            continue
        if agree(majority, attempt) if compares_content else attempt.status == job.served.status:
            if fastest == NULL or attempt.dispatch_latency_us < fastest.dispatch_latency_us:
                fastest = attempt
                standing.latency_winner = target
    return standing
