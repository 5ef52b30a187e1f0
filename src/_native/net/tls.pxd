cimport cython

from crucible._native.libs.openssl cimport SSL, SSL_CTX


@cython.final
cdef class Tls:
    cdef SSL_CTX* context
    cdef bytes peer_name  # None on the accepting side
    cdef const char* peer_text
    cdef bint announces_name

    cdef SSL* new_session(self) noexcept nogil
