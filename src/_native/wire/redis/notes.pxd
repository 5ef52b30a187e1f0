# What the Redis wire, plan and reader tell each other through a unit and its context.
from libc.stdint cimport uint32_t

# A unit's note holds its command's index and role, and these flags.
cdef enum:
    COMMAND_BITS = 0xffff
    IS_TRANSACTION = 1 << 16
    IS_OPEN = 1 << 17  # a transaction to which commands may still be added
    HAS_BEGUN = 1 << 18  # its MULTI has been answered
    NEVER_BEGAN = 1 << 19  # MULTI was refused, so its commands ran one by one
    MAY_BLOCK = 1 << 20  # its copy goes inside MULTI and EXEC, where no command blocks
    IS_UNKNOWN = 1 << 23  # it has a command that is not in the table
    IS_COPY = 1 << 21
    IS_LOGIN = 1 << 22
    ROLE_SHIFT = 24
    ROLE_BITS = 0x1f << 24
    ASKS_FOR_SETTING = 1 << 29


# A unit's counts.
cdef enum:
    REPLIES_OWED = 0
    ARGUMENT = 1  # the database of SELECT, HELLO's version, whether tracking goes on, or that no channel is named


cdef struct Context:
    uint32_t database
    uint32_t speaks_resp3
