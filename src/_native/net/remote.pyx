"""Where one endpoint is right now. Python resolves its name and stores the addresses; native threads dial them.

The lock is held only while an address is copied, never across a wait.
"""
import os
import socket
import struct

cimport cython
from libc.string cimport memcpy

from crucible._native.core.vocabulary cimport OUTCOME_CONNECT_ERROR, OUTCOME_SUCCESS, OUTCOME_UNRESOLVED
from crucible._native.libs.compiler cimport RELEASE, atomic_add
from crucible._native.libs.linux cimport pthread_mutex_init, pthread_mutex_lock, pthread_mutex_unlock

MAX_UNIX_PATH_BYTES = 107


def packed(address):
    """The C form of an address as the socket module spells it."""
    if isinstance(address, str):
        path = os.fsencode(address)
        if len(path) > MAX_UNIX_PATH_BYTES:
            raise ValueError(f"a socket's path has at most {MAX_UNIX_PATH_BYTES} bytes")
        return struct.pack("=H", socket.AF_UNIX) + path + b"\0"
    if len(address) == 2:
        return struct.pack("=HH4s8x", socket.AF_INET, socket.htons(address[1]), socket.inet_aton(address[0]))
    host, port, flow, scope = address
    host_bytes = socket.inet_pton(socket.AF_INET6, host.partition("%")[0])
    return struct.pack("=HHI16sI", socket.AF_INET6, socket.htons(port), socket.htonl(flow), host_bytes, scope)


@cython.final
cdef class Remote:
    def __cinit__(self, Tls tls=None):
        self.tls = tls
        self.why_none = OUTCOME_UNRESOLVED
        self.known = frozenset()
        pthread_mutex_init(&self.lock, NULL)

    def set_addresses(self, addresses, Outcome why_none=OUTCOME_UNRESOLVED):
        """With no address, dialling fails with `why_none`."""
        cdef Address staged[MAX_ADDRESSES]
        cdef size_t count = 0
        cdef bytes raw
        for address in addresses[:MAX_ADDRESSES]:
            raw = packed(address)
            staged[count].size = len(raw)
            memcpy(&staged[count].storage, <const char*>raw, len(raw))
            count += 1
        pthread_mutex_lock(&self.lock)
        memcpy(self.addresses, staged, count * sizeof(Address))
        self.address_count = count
        self.why_none = why_none
        pthread_mutex_unlock(&self.lock)
        if not self.known <= frozenset(addresses):
            atomic_add(&self.generation, 1, RELEASE)
        self.known = frozenset(addresses)

    cdef Outcome choose(self, size_t* first, size_t tried, Address* chosen) noexcept nogil:
        """The next address for a connection that has tried `tried` of them. `first` remembers where it began."""
        cdef Outcome outcome = OUTCOME_SUCCESS
        pthread_mutex_lock(&self.lock)
        if tried == 0:
            first[0] = self.preferred
        if self.address_count == 0:
            outcome = self.why_none
        elif tried >= self.address_count:
            outcome = OUTCOME_CONNECT_ERROR
        else:
            chosen[0] = self.addresses[(first[0] + tried) % self.address_count]
        pthread_mutex_unlock(&self.lock)
        return outcome

    cdef void prefer(self, size_t index) noexcept nogil:
        pthread_mutex_lock(&self.lock)
        self.preferred = index
        pthread_mutex_unlock(&self.lock)
