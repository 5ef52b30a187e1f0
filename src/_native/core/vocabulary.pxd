# The words that the engine, the store and the reports share.
# Stored evidence holds these numbers: add to a list, and never renumber it.

cpdef enum Access:
    ACCESS_READ = 0
    ACCESS_WRITE = 1


# Why a request was skipped, or one contender's answer was not compared or was unstable.
cpdef enum Reason:
    REASON_NONE = 0
    REASON_SAMPLED_OUT = 1
    REASON_WRITE = 2  # the contender has not opted in to writes
    REASON_EXCLUDED = 3  # by the operator's rule
    REASON_UNAUTHORIZED = 4  # production refused it for lack of authentication or permission
    REASON_CONDITIONAL = 5  # production answered from the client's validator
    REASON_TOO_LARGE = 6
    REASON_TUNNEL = 7
    REASON_STREAM = 8
    REASON_ALREADY_A_COPY = 9
    REASON_MALFORMED = 10  # the interlay refused the request
    REASON_NOT_UNDERSTOOD = 11  # forwarded, but it or its reply could not be followed
    REASON_UNSENT_BODY = 12  # production answered before the request was complete
    REASON_SERVING_FAILED = 13  # production gave no complete reply
    REASON_CLIENT_GONE = 14
    REASON_CREDENTIALS_WITHHELD = 15  # the contender asked for credentials that it has not opted in to
    REASON_TOO_COMPLEX = 16  # past the limit on nesting or on fields
    REASON_UNDECODABLE = 17  # production's reply has a broken or unknown content coding
    REASON_RACED_WRITE = 18
    REASON_CLEARED_ON_REREAD = 19
    REASON_THROTTLED = 20  # production turned it away because of load
    REASON_RUN_ENDED = 21  # before production had answered
    REASON_ADMINISTRATIVE = 22  # it concerns the server or the session, not the data
    REASON_NONDETERMINISTIC = 23  # two servers with the same data may answer it differently
    REASON_NOT_APPLIED = 24  # production did not carry it out
    REASON_SCRIPT_MISSING = 25  # the contender has not been given the script
    REASON_PAUSED = 26
    REASON_RUN_BEGAN = 27  # a write that was already under way
    REASON_UNCOPYABLE = 28  # an argument of a function could not be copied
    REASON_UNKNOWN_TYPE = 29  # a result holds an object whose meaning is unknown
    REASON_NOT_OBSERVED = 30  # the gateway, which calls the contenders itself, handed in no answer from this one
    REASON_PROMOTED = 31  # a read that the contender had not answered when it began to serve


# How one target's part in a comparison ended.
cpdef enum Outcome:
    OUTCOME_SUCCESS = 0
    OUTCOME_TIMEOUT = 1
    OUTCOME_SKIP = 2
    OUTCOME_SERVER_ERROR = 3  # a complete reply that reports the server's own failure
    OUTCOME_UNRESOLVED = 4
    OUTCOME_CONNECT_ERROR = 5
    OUTCOME_TLS_ERROR = 6
    OUTCOME_CONNECTION_LOST = 7
    OUTCOME_PROTOCOL_ERROR = 8
    OUTCOME_LANE_FULL = 9
    OUTCOME_STALE = 10  # waited too long in its lane
    OUTCOME_ABANDONED = 11  # still waiting when the run ended
    OUTCOME_ADDRESS_REFUSED = 12  # the name now leads to production or to the interlay
    OUTCOME_CERTIFICATE_REJECTED = 13
    OUTCOME_LOGIN_REFUSED = 14  # or the session's database or protocol version


# How a contender's answer stands against the served reply.
cpdef enum Result:
    RESULT_SERVED = 0
    RESULT_MATCHED = 1
    RESULT_MISMATCHED = 2
    RESULT_UNSTABLE = 3
    RESULT_NOT_COMPARED = 4
    RESULT_FAILED = 5


cpdef enum Consensus:
    CONSENSUS_AGREED = 0
    CONSENSUS_NO_CONSENSUS = 1
    CONSENSUS_INCOMPLETE = 2
    CONSENSUS_OBSERVED = 3
    CONSENSUS_PARTIAL = 4


# The kind of a difference, seen from the contender: MISSING is in the served reply only.
cpdef enum Kind:
    KIND_UNSPECIFIED = 0
    KIND_VALUE = 1
    KIND_TYPE = 2
    KIND_MISSING = 3
    KIND_EXTRA = 4
    KIND_LENGTH = 5
    KIND_ORDER = 6
    KIND_STATUS = 7
    KIND_HEADER = 8
    KIND_BODY = 9  # bytes that have no fields


# What a rollup row counts, with the meaning of its key. Target 0 is the serving endpoint, and also carries the
# measures of the run as a whole.
cpdef enum Measure:
    MEASURE_ACCEPTED = 0  # run; Access
    MEASURE_DROPPED = 1  # run; Access
    MEASURE_SKIPPED_READS = 2  # run; Reason
    MEASURE_SKIPPED_WRITES = 3  # run; Reason
    MEASURE_CONSENSUS = 4  # run; Consensus
    MEASURE_DETAIL_LOST = 5  # run; comparisons that are counted, but whose rows were never stored
    MEASURE_READ_OUTCOME = 6  # Outcome
    MEASURE_WRITE_OUTCOME = 7  # Outcome
    MEASURE_MATCHED = 8
    MEASURE_TRIVIAL = 9  # of the matched
    MEASURE_HIDDEN_BY_RULES = 10  # of the matched
    MEASURE_MISMATCHED = 11
    MEASURE_UNSTABLE = 12  # Reason
    MEASURE_NOT_COMPARED = 13  # Reason
    MEASURE_FAILED = 14  # Outcome
    MEASURE_DIFFERENCE = 15  # Kind; the row's path is set
    MEASURE_STATUS_CHANGE = 16  # served status << 16 | contender's status
    MEASURE_WRITE_MISSED = 17  # writes that this mirroring contender is not known to have applied
    MEASURE_SENT_WITHOUT_CREDENTIALS = 18
    MEASURE_LATENCY_WINS = 19
    MEASURE_DISPATCH_LATENCY = 20  # histogram bucket, microseconds
    MEASURE_TOTAL_LATENCY = 21  # histogram bucket, microseconds
    MEASURE_LATENCY_RATIO = 22  # histogram bucket, contender over serving, times RATIO_SCALE
    MEASURE_LOOKUP = 23  # reads by key: 0 for a miss, 1 for a hit
    MEASURE_UNKNOWN_ORDER = 24  # mirrored writes that overlapped another client's write to the same thing
    MEASURE_UNCROWDED_RATIO = 25  # as LATENCY_RATIO, of copies that met a load like production's
    MEASURE_UNSTABLE_DIFFERENCE = 26  # as DIFFERENCE
    MEASURE_UNCLEAN_SHUTDOWN = 27  # run; times that its process went away with evidence unstored
    MEASURE_UNEXAMINED = 28  # run; of the skipped and dropped reads, those that nobody looked at, and may be writes


cpdef enum:
    RATIO_SCALE = 10000
    ROLLUP_DIGITS = 2  # significant digits of the rollups' histograms
    ROLLUP_WINDOW_S = 10
    MAX_CONTENDERS = 16
