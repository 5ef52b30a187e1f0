"""The path of whoever calls a function that is under experiment.

The caller gets what the serving function returns or raises, and no exception from anything else. A call that the tap
wants is either skipped or handed to the lanes, exactly once. Any thread may call, with the GIL.
"""
import types

cimport cython
from cpython.contextvars cimport PyContext_CopyCurrent

from crucible._native.core.clock cimport monotonic_ns
from crucible._native.experiments.copying cimport snapshot
from crucible._native.experiments.lanes cimport Call, Lineup, is_in_contender
from crucible._native.wire.python.encoding cimport encode_raised, encode_returned

from crucible._native.wire.python.encoding import REQUEST
from crucible._native.wire.python.meanings import TooLarge


@cython.final
cdef class Gate:
    """`line_up()` gives the lanes for a call. Its answer is used again for as long as the run lasts, if it is left in
    `lineup`. `complain(what, error)` hears of each exception that is kept from the caller."""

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
        except Exception as error:
            self.complain("the sampling key", error)
            return self.skip("not_understood")
        if is_in_contender():
            return self.skip("already_a_copy")
        cdef Call call = Call.__new__(Call)
        call.key = key
        try:
            call.lineup = self.lineup
            if call.lineup is None or call.lineup.urls is not self.tap.contender_urls:
                call.lineup = self.line_up()
        except Exception as error:
            self.complain("starting the contenders", error)
            return self.skip("not_understood")
        if not call.lineup.lanes:
            return self.skip("run_ended")
        try:
            call.arguments = snapshot(positional, named, self.shared_among(positional, named))
        except TooLarge:
            return self.skip("too_large")
        except Exception as error:
            self.complain("copying an argument that is not named in `shared`", error)
            return self.skip("uncopyable")
        call.context = PyContext_CopyCurrent()
        call.began_at_ns = monotonic_ns()
        return call

    cdef Call skip(self, str reason):
        self.tap.skip(reason, REQUEST)
        return None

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
        except Exception as error:
            self.complain("handing a call to the contenders", error)

    cpdef void raised(self, Call call, object served_error):
        call.served_at_ns = monotonic_ns()
        try:
            if isinstance(served_error, Exception):
                call.hand_over(encode_raised(served_error))
            else:  # A cancellation or an interrupt says nothing about the function.
                self.skip("client_gone")
        except Exception as error:
            self.complain("handing a call to the contenders", error)


@cython.final
cdef class GatedFunction:
    """Stands in for a plain function, or a method."""

    cdef Gate gate
    cdef dict __dict__
    cdef object __weakref__

    def __cinit__(self, Gate gate not None):
        self.gate = gate

    def __call__(self, /, *positional, **named):
        cdef Call call = self.gate.begin(positional, named)
        if call is None:
            return self.gate.serving(*positional, **named)
        try:
            value = self.gate.serving(*positional, **named)
        except BaseException as error:
            self.gate.raised(call, error)
            raise
        self.gate.returned(call, value)
        return value

    def __get__(self, instance, owner):
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self):
        """By name, as a function is."""
        return self.__qualname__

    def __repr__(self):
        return f"<experiment on {self.gate.serving!r}>"
