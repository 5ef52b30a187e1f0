"""An edge-triggered epoll loop on a thread of its own, which never takes the GIL.

A turn marks every descriptor that has news, then runs each affected task once. No task runs while events are being
read, so a task may free itself when it runs, once it has closed its descriptors and is no longer queued.

Other threads may call only `wake` and `call`. Everything else belongs to the reactor's thread.
"""
import os
import signal
import threading

from libc.errno cimport errno
from posix.unistd cimport close

from crucible._native.core.clock cimport monotonic_ns, wall_ns
from crucible._native.libs.compiler cimport (
    ACQUIRE, RELAXED, RELEASE, SEQ_CST, atomic_exchange, atomic_fence, atomic_load, atomic_store,
)
from crucible._native.libs.linux cimport (
    EFD_CLOEXEC, EFD_NONBLOCK, EPOLL_CLOEXEC, EPOLL_CTL_ADD, EPOLL_CTL_DEL, EPOLLERR, EPOLLET, EPOLLHUP, EPOLLIN,
    EPOLLOUT, EPOLLRDHUP, epoll_create1, epoll_ctl, epoll_event, epoll_wait, eventfd, eventfd_write, sem_init, sem_post,
    sem_wait,
)

cdef enum:
    EVENTS_PER_TURN = 256


cdef int checked(int returned) except -1:
    if returned < 0:
        raise OSError(errno, os.strerror(errno))
    return returned


cdef void request_stop(void* reactor, void* unused) noexcept nogil:
    (<Reactor>reactor).stopping = True


cdef class Reactor:
    def __cinit__(self):
        cdef epoll_event event
        self.epoll = self.doorbell = -1
        self.command_lock = threading.Lock()
        sem_init(&self.command_done, 0, 0)
        self.epoll = checked(epoll_create1(EPOLL_CLOEXEC))
        self.doorbell = checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))
        # Every write to an eventfd is a new edge, so the doorbell never has to be read.
        event.events = EPOLLIN | EPOLLET
        event.data.ptr = NULL
        checked(epoll_ctl(self.epoll, EPOLL_CTL_ADD, self.doorbell, &event))

    def __dealloc__(self):
        for fd in (self.epoll, self.doorbell):
            if fd >= 0:
                close(fd)

    def start(self, str name, bint background=False):
        """A background thread never preempts another one by waking up."""
        def work():
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
            if background:
                try:
                    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                except OSError:
                    pass  # Some sandboxes forbid it, and it is only a hint.
            with nogil:
                self.run()

        self.thread = threading.Thread(target=work, name=name, daemon=True)
        self.thread.start()
        self.running = True

    def stop(self):
        """Returns once the thread has closed all that it had open."""
        self.call(request_stop, NULL)
        if self.thread is not None:
            self.thread.join()

    cdef call(self, Command command, void* argument):
        """Runs `command` between two turns, and waits for it."""
        with self.command_lock:
            if not self.running:
                command(<void*>self, argument)
                return
            self.command = command
            self.command_argument = argument
            with nogil:
                atomic_store(&self.command_posted, True, RELEASE)
                eventfd_write(self.doorbell, 1)
                while sem_wait(&self.command_done) != 0:
                    pass  # A signal interrupted the wait.
            if self.stopping:
                self.thread.join()
                self.running = False

    cdef void wake(self) noexcept nogil:
        """Makes the reactor look at `has_work`. Costs a system call only if it sleeps."""
        atomic_fence(SEQ_CST)
        if atomic_load(&self.asleep, RELAXED) and atomic_exchange(&self.asleep, False, RELAXED):
            eventfd_write(self.doorbell, 1)

    cdef bint watch(self, Watch* watch, int fd, Task* task) noexcept nogil:
        cdef epoll_event event
        watch[0] = Watch(task, fd, False, False, False, False)
        event.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET
        event.data.ptr = watch
        return epoll_ctl(self.epoll, EPOLL_CTL_ADD, fd, &event) == 0

    cdef void unwatch(self, Watch* watch) noexcept nogil:
        # Closing alone is not enough: a child process that has yet to exec would keep the registration alive.
        epoll_ctl(self.epoll, EPOLL_CTL_DEL, watch.fd, NULL)

    cdef void schedule(self, Task* task) noexcept nogil:
        if task.queued:
            return
        task.queued = True
        task.next = NULL
        if self.first_ready == NULL:
            self.first_ready = task
        else:
            self.last_ready.next = task
        self.last_ready = task

    cdef void run(self) noexcept nogil:
        cdef int timeout_ms = 0
        while not self.stopping:
            self.wait(timeout_ms)
            self.run_ready()
            if atomic_load(&self.command_posted, ACQUIRE):
                atomic_store(&self.command_posted, False, RELAXED)
                self.command(<void*>self, self.command_argument)
                sem_post(&self.command_done)
            timeout_ms = self.end_turn()
        self.wind_up()
        self.run_ready()

    cdef void wait(self, int timeout_ms) noexcept nogil:
        cdef epoll_event events[EVENTS_PER_TURN]
        cdef Watch* watch
        cdef int index, count
        atomic_store(&self.asleep, not self.dozing, RELAXED)
        atomic_fence(SEQ_CST)
        if self.first_ready != NULL or (not self.dozing and self.has_work()):
            timeout_ms = 0
        count = epoll_wait(self.epoll, events, EVENTS_PER_TURN, timeout_ms)
        atomic_store(&self.asleep, False, RELAXED)
        self.now_ns = monotonic_ns()
        self.wall_offset_ns = wall_ns() - self.now_ns
        for index in range(count):
            watch = <Watch*>events[index].data.ptr
            if watch == NULL:
                continue
            watch.errored |= events[index].events & EPOLLERR != 0
            watch.hung_up |= events[index].events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR) != 0
            watch.readable |= events[index].events & EPOLLIN != 0 or watch.hung_up
            watch.writable |= events[index].events & (EPOLLOUT | EPOLLHUP | EPOLLERR) != 0
            self.schedule(watch.task)

    cdef void run_ready(self) noexcept nogil:
        """A task that is scheduled meanwhile waits for the next turn, which caps what one connection does in a turn."""
        cdef Task* task = self.first_ready
        cdef Task* following
        self.first_ready = NULL
        while task != NULL:
            following = task.next
            task.queued = False
            task.run(task)
            task = following

    cdef int end_turn(self) noexcept nogil:
        """Returns how long the reactor may sleep, in milliseconds, or -1 for as long as nothing happens."""
        return -1

    cdef bint has_work(self) noexcept nogil:
        return False

    cdef void wind_up(self) noexcept nogil:
        """Closes everything. Tasks that this schedules run once more, to free themselves."""
