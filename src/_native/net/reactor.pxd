from libc.stdint cimport uint8_t, uint64_t

from crucible._native.libs.linux cimport sem_t

cdef enum:
    SCRATCH_BYTES = 131072


# Something that runs when one of its sockets has news. It is the first member of whatever it drives.
cdef struct Task:
    void (*run)(Task* task) noexcept nogil
    Task* next
    bint queued


# What is known of one descriptor. Events set these flags; whoever meets EAGAIN clears them.
cdef struct Watch:
    Task* task
    int fd
    bint readable
    bint writable
    bint hung_up  # the end of the input is on its way, so a short read does not mean "drained"
    bint errored


ctypedef void (*Command)(void* reactor, void* argument) noexcept nogil


cdef class Reactor:
    cdef int epoll
    cdef int doorbell
    cdef uint64_t asleep
    cdef bint dozing  # its next sleep is a short one, which `wake` leaves alone
    cdef bint running
    cdef bint stopping
    cdef Task* first_ready
    cdef Task* last_ready
    cdef uint64_t now_ns  # when this turn began
    cdef uint64_t wall_offset_ns  # added to the monotonic clock, gives the wall clock
    cdef uint8_t scratch[SCRATCH_BYTES]  # for one task at a time to receive into
    cdef uint64_t command_posted
    cdef Command command
    cdef void* command_argument
    cdef sem_t command_done
    cdef object command_lock
    cdef object thread

    cdef bint watch(self, Watch* watch, int fd, Task* task) noexcept nogil
    cdef void unwatch(self, Watch* watch) noexcept nogil
    cdef void schedule(self, Task* task) noexcept nogil
    cdef void wake(self) noexcept nogil
    cdef call(self, Command command, void* argument)
    cdef void run(self) noexcept nogil
    cdef void wait(self, int timeout_ms) noexcept nogil
    cdef void run_ready(self) noexcept nogil

    # For subclasses.
    cdef int end_turn(self) noexcept nogil
    cdef bint has_work(self) noexcept nogil
    cdef void wind_up(self) noexcept nogil
