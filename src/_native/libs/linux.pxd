# The parts of the C library and of Linux that Cython does not declare.
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "<sys/epoll.h>" nogil:
    enum:
        EPOLL_CLOEXEC, EPOLL_CTL_ADD, EPOLL_CTL_DEL
        EPOLLIN, EPOLLOUT, EPOLLERR, EPOLLHUP, EPOLLRDHUP, EPOLLET

    ctypedef union epoll_data_t:
        void* ptr

    struct epoll_event:
        uint32_t events
        epoll_data_t data

    int epoll_create1(int flags)
    int epoll_ctl(int epoll, int operation, int fd, epoll_event* event)
    int epoll_wait(int epoll, epoll_event* events, int capacity, int timeout_ms)


cdef extern from "<sys/eventfd.h>" nogil:
    enum:
        EFD_CLOEXEC, EFD_NONBLOCK

    int eventfd(unsigned int initial, int flags)
    int eventfd_write(int fd, uint64_t value)


cdef extern from "<sys/socket.h>" nogil:
    enum:
        AF_INET, AF_INET6, AF_UNIX
        SOCK_STREAM, SOCK_NONBLOCK, SOCK_CLOEXEC
        SOL_SOCKET, SO_KEEPALIVE, SO_LINGER, SO_TIMESTAMPNS, SCM_TIMESTAMPNS
        MSG_NOSIGNAL, SHUT_WR

    ctypedef unsigned int socklen_t

    struct sockaddr:
        uint16_t sa_family

    struct sockaddr_storage:
        uint16_t ss_family

    struct linger:
        int l_onoff
        int l_linger

    struct iovec:
        void* iov_base
        size_t iov_len

    struct msghdr:
        iovec* msg_iov
        size_t msg_iovlen
        void* msg_control
        size_t msg_controllen

    struct cmsghdr:
        int cmsg_type

    cmsghdr* CMSG_FIRSTHDR(msghdr* message)
    uint8_t* CMSG_DATA(cmsghdr* header)
    int socket(int family, int kind, int protocol)
    int connect(int fd, const sockaddr* address, socklen_t size)
    int accept4(int fd, sockaddr* address, socklen_t* size, int flags)
    int setsockopt(int fd, int level, int name, const void* value, socklen_t size)
    int shutdown(int fd, int how)
    ssize_t recv(int fd, void* into, size_t size, int flags)
    ssize_t recvmsg(int fd, msghdr* message, int flags)
    ssize_t send(int fd, const void* data, size_t size, int flags)


cdef extern from "<netinet/in.h>" nogil:
    enum:
        IPPROTO_TCP

    struct in_addr:
        pass

    struct in6_addr:
        pass

    struct sockaddr_in:
        in_addr sin_addr

    struct sockaddr_in6:
        in6_addr sin6_addr


cdef extern from "<netinet/tcp.h>" nogil:
    enum:
        TCP_NODELAY, TCP_KEEPIDLE, TCP_KEEPINTVL


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_mutex_t:
        pass

    int pthread_atfork(void* prepare, void* in_parent, void (*in_child)() noexcept nogil)
    int pthread_mutex_init(pthread_mutex_t* mutex, const void* attributes)
    int pthread_mutex_lock(pthread_mutex_t* mutex)
    int pthread_mutex_unlock(pthread_mutex_t* mutex)


cdef extern from "<semaphore.h>" nogil:
    ctypedef struct sem_t:
        pass

    int sem_init(sem_t* semaphore, int shared, unsigned int value)
    int sem_post(sem_t* semaphore)
    int sem_wait(sem_t* semaphore)


cdef extern from "<string.h>" nogil:
    void explicit_bzero(void* block, size_t size)
    void* memmem(const void* haystack, size_t haystack_size, const void* needle, size_t needle_size)
