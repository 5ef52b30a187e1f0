"""Who may be an interlay's client, and for how long. Terms never change once built, so any thread may read them."""
cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memcpy

from crucible._native.core.clock cimport NS_PER_S
from crucible._native.core.span cimport span_of
from crucible._native.libs.linux cimport AF_INET, AF_UNIX, sockaddr_in, sockaddr_in6

cdef enum:
    ADDRESS_BYTES = 16
    MAPPED_PREFIX_BYTES = 12
    MAPPED_PREFIX_BITS = 96

cdef const char* MAPPED_PREFIX = b"\0\0\0\0\0\0\0\0\0\0\xff\xff"


# An IPv4 network is kept in its v4-mapped form.
cdef struct Network:
    uint8_t address[ADDRESS_BYTES]
    uint8_t prefix_bits


def packed(network):
    if network.version == 6:
        return network.network_address.packed + bytes([network.prefixlen])
    mapped = MAPPED_PREFIX[:MAPPED_PREFIX_BYTES] + network.network_address.packed
    return mapped + bytes([MAPPED_PREFIX_BITS + network.prefixlen])


cdef bint includes(const Network* network, const uint8_t* address) noexcept nogil:
    cdef size_t whole = network.prefix_bits // 8, rest = network.prefix_bits % 8
    if network.prefix_bits < MAPPED_PREFIX_BITS and memcmp(address, MAPPED_PREFIX, MAPPED_PREFIX_BYTES) == 0:
        return False  # ::/0 is every IPv6 client, and no IPv4 one.
    return memcmp(address, network.address, whole) == 0 and (
        rest == 0 or (address[whole] ^ network.address[whole]) >> (8 - rest) == 0
    )


@cython.final
cdef class Terms:
    def __cinit__(
        self,
        *,
        Tls tls,
        allowed_networks,
        double connect_timeout_s,
        double client_timeout_s,
        double reply_timeout_s,
        double idle_timeout_s,
    ):
        """With no `allowed_networks`, anyone is admitted."""
        self.tls = tls
        self.networks_owner = b"".join(map(packed, allowed_networks))
        self.networks = span_of(self.networks_owner)
        self.connect_timeout_ns = <uint64_t>(connect_timeout_s * NS_PER_S)
        self.client_timeout_ns = <uint64_t>(client_timeout_s * NS_PER_S)
        self.reply_timeout_ns = <uint64_t>(reply_timeout_s * NS_PER_S)
        self.idle_timeout_ns = <uint64_t>(idle_timeout_s * NS_PER_S)

    cdef bint admits(self, const sockaddr_storage* peer) noexcept nogil:
        cdef uint8_t address[ADDRESS_BYTES]
        cdef size_t index
        if self.networks.size == 0 or peer.ss_family == AF_UNIX:
            return True
        if peer.ss_family == AF_INET:
            memcpy(address, MAPPED_PREFIX, MAPPED_PREFIX_BYTES)
            memcpy(address + <int>MAPPED_PREFIX_BYTES, &(<const sockaddr_in*>peer).sin_addr, 4)
        else:
            memcpy(address, &(<const sockaddr_in6*>peer).sin6_addr, ADDRESS_BYTES)
        for index in range(self.networks.size // sizeof(Network)):
            if includes(<const Network*>self.networks.data + index, address):
                return True
        return False
