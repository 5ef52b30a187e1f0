cdef enum Parsed:
    COMPLETE
    PARTIAL  # valid so far
    INVALID
