# What a unit's note says about its request and its reply.
cdef enum:
    ASKED_HEAD = 1
    ASKED_CONNECT = 2
    ASKED_UPGRADE = 4
    ASKED_CLOSE = 8
    ASKED_IN_HTTP10 = 16
    ANSWERED_IN_PART = 32


cdef inline bint reply_has_body(unsigned int note, int status) noexcept nogil:
    return not (note & ASKED_HEAD or status == 204 or status == 304)
