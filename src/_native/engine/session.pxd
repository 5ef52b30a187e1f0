from crucible._native.net.reactor cimport Task


cdef void run_session(Task* task) noexcept nogil
