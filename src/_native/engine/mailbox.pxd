cimport cython
from libc.stdint cimport uint8_t, uint64_t

from crucible._native.engine.mailbox_layout cimport Board, Guess, Letter, Orders

cdef uint64_t fork_depth  # how many forks lie between this process and the one that loaded the module


@cython.final
cdef class Mailbox:
    cdef Board* board
    cdef uint8_t* letters
    cdef size_t capacity
    cdef int fd
    cdef uint64_t mapped_at_depth

    # The engine's end.
    cdef Orders orders
    cdef bint is_attached
    cdef uint64_t read_to
    cdef uint64_t visible_to
    cdef Letter oldest  # a checked copy of the letter at `read_to`, if that is before `visible_to`

    cdef map(self, size_t capacity)
    cdef void publish(self) noexcept
    cdef begin_run(self, Orders* orders, bytes run_token, tuple names, openings)
    cdef void end_run(self) noexcept
    cdef void set_paused(self, bint paused) noexcept
    cdef void look(self) noexcept nogil
    cdef void check_oldest(self) noexcept nogil
    cdef void pop(self) noexcept nogil
    cdef void give_back(self) noexcept nogil
    cdef void discard(self, Guess guess) noexcept nogil
    cdef void discard_queued(self) noexcept nogil
    cdef void discard_half_written(self) noexcept nogil
    cdef bint has_letters(self) noexcept nogil
    cdef uint64_t total(self, Guess guess, int fate) noexcept nogil
    cdef uint64_t take_unreported(self, Guess guess, int fate) noexcept nogil
