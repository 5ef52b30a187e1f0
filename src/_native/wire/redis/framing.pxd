from libc.stdint cimport uint32_t, uint64_t

from crucible._native.wire.redis.notes cimport Context
from crucible._native.wire.redis.replies cimport Replies
from crucible._native.wire.redis.requests cimport Requests


# What a contender's connection has been asked to be. It is closed if it refuses.
cdef struct Login:
    bint done
    bint knows_resp3
    uint32_t highest_database
    uint64_t selected_databases  # a bit for each, modulo 64, since a user may be allowed only some
    Context context


cdef struct State:
    Requests requests
    Replies replies
    Login login
