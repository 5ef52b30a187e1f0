"""The path of whoever calls a function that is under experiment.

The caller gets what the serving function returns or raises, and no other exception but a signal's. A call that the tap
wants is either skipped or handed to the lanes, exactly once. Any thread may call, with the GIL.
"""
cimport cython
from cpython.object cimport PyObject_Call

from crucible._native.core.clock cimport monotonic_ns
from crucible._native.experiments.copying cimport snapshot
from crucible._native.experiments.lanes cimport Call, Lineup, is_in_contender
from crucible._native.wire.python.encoding cimport encode_raised, encode_returned

from crucible._native.wire.python.encoding import REQUEST
from crucible._native.wire.python.interruptions import is_interruption
from crucible._native.wire.python.meanings import TooLarge


@cython.final
cdef class Gate:
    """`line_up()` gives the lanes for a call. Its answer is used again for as long as the run and the event loop
    are the same. `complain(what, error)` hears of each exception that is kept from the caller."""

    cdef public object serving
    cdef public Lineup lineup
    cdef object tap
    cdef object wants
    cdef object key_of
    cdef object line_up
    cdef object complain
    cdef tuple shared  # for each shared parameter: its position or -1, and its name

    def __cinit__(self, *, tap, serving, key_of, shared, line_up, complain):
        self.tap = tap
        self.wants = tap.wants
        self.serving = serving
        self.key_of = key_of
        self.shared = tuple(shared)
        self.line_up = line_up
        self.complain = complain

    cpdef Call begin(self, tuple positional, dict named):
        """None unless the call is to be compared, in which case `returned` or `raised` must follow."""
        key = None
        try:
            if self.key_of is not None:
                key = self.key_of(*positional, **named)
            if not self.wants(key, REQUEST):
                return None
        except BaseException as error:
            return self.skip_for(error, "the sampling key", "not_understood")
        if is_in_contender():
            return self.skip("already_a_copy")
        cdef Call call = Call.__new__(Call)
        call.key = key
        try:
            call.lineup = self.lineup
            if call.lineup is None or not call.lineup.is_current():
                call.lineup = self.lineup = self.line_up()
        except BaseException as error:
            return self.skip_for(error, "starting the contenders", "not_understood")
        if not call.lineup.lanes:
            return self.skip("run_ended")
        try:
            call.arguments = snapshot(positional, named, self.shared_among(positional, named))
            call.keep_context()
        except TooLarge:
            return self.skip("too_large")
        except BaseException as error:
            return self.skip_for(error, "copying an argument that is not named in `shared`", "uncopyable")
        call.began_at_ns = monotonic_ns()
        return call

    cdef Call skip(self, str reason):
        self.tap.skip(reason, REQUEST)
        return None

    cdef Call skip_for(self, object error, str what, str reason):
        self.skip(reason)
        self.contain(error, what)
        return None

    cdef int contain(self, object error, str what) except -1:
        if is_interruption(error):
            raise error
        try:
            self.complain(what, error)
        except Exception:  # A log filter is broken, or the stack is nearly full.
            pass
        return 0

    cdef list shared_among(self, tuple positional, dict named):
        cdef Py_ssize_t position
        if not self.shared:
            return None
        return [
            positional[position] if 0 <= position < len(positional) else named.get(name)
            for position, name in self.shared
        ]

    cpdef void returned(self, Call call, object value):
        call.served_at_ns = monotonic_ns()
        try:
            call.hand_over(encode_returned(value))
        except BaseException as error:
            self.contain(error, "handing a call to the contenders")

    cpdef void raised(self, Call call, object served_error):
        call.served_at_ns = monotonic_ns()
        try:
            if issubclass(type(served_error), Exception):
                call.hand_over(encode_raised(served_error))
            else:  # A cancellation or an interrupt says nothing about the function.
                self.skip("client_gone")
        except BaseException as error:
            self.contain(error, "handing a call to the contenders")

    def serve(self, tuple positional, dict named):
        """The whole of a plain function's call."""
        cdef Call call = self.begin(positional, named)
        if call is None:
            return PyObject_Call(self.serving, positional, named)
        try:
            value = PyObject_Call(self.serving, positional, named)
        except BaseException as error:
            self.raised(call, error)
            raise
        self.returned(call, value)
        return value
