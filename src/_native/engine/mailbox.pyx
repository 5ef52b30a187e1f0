"""Shared memory through which one process hands requests to one engine, and the engine's end of it.

Neither end waits for the other or trusts what it wrote, so whichever dies or goes wrong harms only this mailbox.
The object owns its mapping and a descriptor. Orders change under the engine's GIL. Letters are read by the shadow
thread while the mailbox is attached, and under the GIL otherwise. The producer's end is in `tap`.
"""
import fcntl
import os

cimport cython
from libc.string cimport memcmp, memcpy, memset
from posix.mman cimport munmap
from posix.unistd cimport close

from crucible._native.core.ring cimport map_ring, ring_capacity
from crucible._native.core.span cimport load_word, span_of
from crucible._native.engine.mailbox_layout cimport (
    ALIGNMENT, BOARD_BYTES, DROPPED, FATES, GUESSES, IDLE, LAYOUT_VERSION, MAX_NAMES_BYTES, MAX_OPENINGS, PAUSED,
    RUNNING, SURE_READ, SURE_WRITE, TOKEN_BYTES, UNSURE, Opening,
)
from crucible._native.libs.compiler cimport ACQUIRE, RELAXED, RELEASE, atomic_fence, atomic_load, atomic_store
from crucible._native.libs.linux cimport pthread_atfork

DEFAULT_CAPACITY_BYTES = 32 << 20
MAX_CAPACITY_BYTES = 1 << 31
# A file that could shrink would let one end crash the other.
SEALS = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL

cdef uint64_t MAX_PLAUSIBLE_COUNT = 1ULL << 48


cdef void note_fork() noexcept nogil:
    global fork_depth
    fork_depth += 1


if pthread_atfork(NULL, NULL, note_fork) != 0:
    raise MemoryError


cdef inline uint64_t growth(uint64_t* reported, uint64_t total) noexcept nogil:
    cdef uint64_t amount = total - reported[0]
    reported[0] = total
    return amount if amount < MAX_PLAUSIBLE_COUNT else 0


def in_order_of_trial(openings):
    """(prefix, guess) pairs. A longer prefix overrules one that it starts with, and a write the same read."""
    reads, writes = openings
    guesses = dict.fromkeys(reads, SURE_READ) | dict.fromkeys(writes, SURE_WRITE)
    if max(len(reads), len(writes)) > MAX_OPENINGS // 2 or any([len(prefix) > 8 for prefix in guesses]):
        raise ValueError(f"openings are up to {MAX_OPENINGS // 2} prefixes of each class, of up to 8 bytes")
    return sorted(guesses.items(), key=lambda pair: sum([other.startswith(pair[0]) for other in guesses]))


cdef write_openings(Orders* orders, openings):
    cdef bytes padded
    cdef list pairs = in_order_of_trial(openings)
    for index, (prefix, guess) in enumerate(pairs):
        padded = prefix.ljust(8, b"\0")
        mask = 256 ** int(len(prefix)) - 1
        orders.openings[index] = Opening(mask, load_word(span_of(padded).data), len(prefix), guess)
    orders.opening_count = len(pairs)


cdef write_names(Orders* orders, tuple names):
    cdef bytes lines = "".join([name + "\n" for name in names]).encode()
    if len(lines) >= MAX_NAMES_BYTES or lines.count(b"\n") != len(names) or b"\0" in lines:
        raise ValueError(f"contenders' names are single lines, of under {MAX_NAMES_BYTES} bytes in all")
    memcpy(orders.names, <char*>lines, len(lines) + 1)


@cython.final
cdef class Mailbox:
    def __cinit__(self):
        self.fd = -1

    def __init__(self, capacity_bytes=DEFAULT_CAPACITY_BYTES):
        if self.fd >= 0:
            raise TypeError("a mailbox is made only once")
        if not 0 < capacity_bytes <= MAX_CAPACITY_BYTES:
            raise ValueError(f"a mailbox holds 1 to {MAX_CAPACITY_BYTES} bytes")
        cdef size_t capacity = ring_capacity(capacity_bytes)
        self.fd = os.memfd_create("crucible-mailbox", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        os.ftruncate(self.fd, BOARD_BYTES + capacity)
        fcntl.fcntl(self.fd, fcntl.F_ADD_SEALS, SEALS)
        self.map(capacity)
        self.board.layout_version = LAYOUT_VERSION

    @staticmethod
    def adopt(int fd):
        """Maps a mailbox that another process made. The caller keeps `fd`."""
        cdef Mailbox mailbox = Mailbox.__new__(Mailbox)
        mailbox.fd = os.dup(fd)
        try:
            seals = fcntl.fcntl(fd, fcntl.F_GET_SEALS)
        except OSError:
            seals = 0
        if seals & SEALS != SEALS or seals & fcntl.F_SEAL_WRITE:
            raise ValueError("not a mailbox: it lacks a mailbox's seals")
        capacity = os.fstat(fd).st_size - BOARD_BYTES
        if not 0 < capacity <= MAX_CAPACITY_BYTES or ring_capacity(capacity) != capacity:
            raise ValueError("not a mailbox: its size is wrong")
        mailbox.map(capacity)
        if mailbox.board.layout_version != LAYOUT_VERSION:
            raise ValueError(
                f"the mailbox has layout version {mailbox.board.layout_version}, not {LAYOUT_VERSION}: "
                "run the same release of Crucible at both ends"
            )
        return mailbox

    cdef map(self, size_t capacity):
        self.board = <Board*>map_ring(self.fd, BOARD_BYTES, capacity)
        self.letters = <uint8_t*>self.board + <size_t>BOARD_BYTES
        self.capacity = capacity
        self.mapped_at_depth = fork_depth

    def __dealloc__(self):
        if self.board != NULL:
            munmap(self.board, BOARD_BYTES + 2 * self.capacity)
        if self.fd >= 0:
            close(self.fd)

    def fileno(self):
        return self.fd

    def idle(self, openings):
        """The engine is there but has no run. What an earlier engine left queued is dropped."""
        if self.is_attached:
            raise ValueError("the mailbox is attached to a run")
        self.orders = self.board.orders
        write_openings(&self.orders, openings)
        self.end_run()
        self.discard_queued()

    def is_drained(self):
        return not self.has_letters()

    def has_been_used(self):
        cdef int guess, fate
        left_out = [self.total(<Guess>guess, fate) for guess in range(<int>GUESSES) for fate in range(FATES)]
        return any(left_out) or atomic_load(&self.board.sent.written, RELAXED) > 0

    def take_possible_writes(self):
        """Since the last call: sure writes, writes found by framing, and requests that nobody examined."""
        cdef int fate
        cdef uint64_t total = atomic_load(&self.board.sent.queued_writes, RELAXED)
        total += atomic_load(&self.board.received.found_writes, RELAXED)
        total += atomic_load(&self.board.received.discarded[<int>UNSURE], RELAXED)
        for fate in range(FATES):
            total += atomic_load(&self.board.sent.left_out[<int>SURE_WRITE][fate], RELAXED)
            total += atomic_load(&self.board.sent.left_out[<int>UNSURE][fate], RELAXED)
        return growth(&self.board.received.reported_writes, total)

    cdef void publish(self) noexcept:
        cdef uint64_t edition = self.board.edition | 1  # An engine that was killed may have left it odd.
        atomic_store(&self.board.edition, edition, RELAXED)
        atomic_fence(RELEASE)
        self.board.orders = self.orders
        atomic_store(&self.board.edition, edition + 1, RELEASE)

    cdef begin_run(self, Orders* orders, bytes run_token, tuple names, openings):
        """Completes and publishes `orders`. Under the token that it last had, the mailbox carries on."""
        cdef int guess, fate
        if self.is_attached:
            raise ValueError("the mailbox is already attached to a run")
        if len(run_token) != TOKEN_BYTES:
            raise ValueError(f"a run's token has {TOKEN_BYTES} bytes")
        write_openings(orders, openings)
        write_names(orders, names)
        memcpy(orders.run_token, <char*>run_token, TOKEN_BYTES)
        orders.run_number = self.board.orders.run_number
        if orders.run_number == 0:
            orders.run_number = 1
        elif memcmp(orders.run_token, self.board.orders.run_token, TOKEN_BYTES) != 0:
            orders.run_number += 1
            self.discard_queued()
            for guess in range(<int>GUESSES):
                for fate in range(FATES):
                    self.take_unreported(<Guess>guess, fate)
        self.orders = orders[0]
        self.read_to = self.visible_to = self.board.received.consumed
        self.is_attached = True
        self.publish()

    cdef void end_run(self) noexcept:
        self.orders.state = IDLE
        memset(self.orders.names, 0, MAX_NAMES_BYTES)
        self.publish()

    cdef void set_paused(self, bint paused) noexcept:
        if self.orders.state != IDLE:
            self.orders.state = PAUSED if paused else RUNNING
            self.publish()

    cdef void look(self) noexcept nogil:
        """Brings all that has been written into view."""
        self.visible_to = atomic_load(&self.board.sent.written, ACQUIRE)
        if self.visible_to > self.read_to:
            self.read_to = max(self.read_to, atomic_load(&self.board.sent.rewound_to, RELAXED))
        self.check_oldest()

    cdef void check_oldest(self) noexcept nogil:
        """Nothing behind a damaged letter can be found, so all in view goes as one drop."""
        cdef uint64_t queued_bytes = self.visible_to - self.read_to
        if queued_bytes == 0:
            return
        memcpy(&self.oldest, self.letters + (self.read_to & (self.capacity - 1)), sizeof(Letter))
        if not sizeof(Letter) <= self.oldest.size <= queued_bytes <= self.capacity or self.oldest.guess >= GUESSES:
            self.discard(UNSURE)
            self.read_to = self.visible_to

    cdef void pop(self) noexcept nogil:
        self.read_to += self.oldest.size
        self.check_oldest()

    cdef void give_back(self) noexcept nogil:
        """Lets the producer write over what has been popped."""
        if self.board.received.consumed != self.read_to:
            atomic_store(&self.board.received.consumed, self.read_to, RELEASE)

    cdef void discard(self, Guess guess) noexcept nogil:
        cdef uint64_t* count = &self.board.received.discarded[<int>guess]
        atomic_store(count, count[0] + 1, RELAXED)

    cdef void discard_queued(self) noexcept nogil:
        self.read_to = self.board.received.consumed
        self.look()
        while self.read_to != self.visible_to:
            self.discard(<Guess>self.oldest.guess)
            self.pop()
        self.give_back()

    cdef void discard_half_written(self) noexcept nogil:
        """Only once the producer is gone, since this writes one of its fields."""
        cdef uint64_t guess = self.board.sent.claimed % ALIGNMENT
        if self.board.sent.claimed - guess > self.board.sent.written:
            self.discard(<Guess>min(guess, <uint64_t>UNSURE))
            self.board.sent.claimed = 0

    cdef bint has_letters(self) noexcept nogil:
        return atomic_load(&self.board.sent.written, ACQUIRE) != atomic_load(&self.board.received.consumed, ACQUIRE)

    cdef uint64_t total(self, Guess guess, int fate) noexcept nogil:
        cdef uint64_t discarded = self.board.received.discarded[<int>guess] if fate == DROPPED else 0
        return atomic_load(&self.board.sent.left_out[<int>guess][fate], RELAXED) + discarded

    cdef uint64_t take_unreported(self, Guess guess, int fate) noexcept nogil:
        return growth(&self.board.received.reported[<int>guess][fate], self.total(guess, fate))
