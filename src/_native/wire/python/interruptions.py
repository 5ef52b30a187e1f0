"""Tells what a signal raised, which belongs to the program, from what an object's own code raised."""

import signal
import threading
from traceback import walk_tb


def is_interruption(error: BaseException) -> bool:
    """Ctrl-C, or an exit from a signal handler. Either can surface in any code that the main thread is running."""
    if issubclass(type(error), Exception) or threading.current_thread() is not threading.main_thread():
        return False
    if issubclass(type(error), KeyboardInterrupt):
        return True
    handlers = [getattr(signal.getsignal(number), "__code__", None) for number in signal.valid_signals()]
    return any(frame.f_code in handlers for frame, _ in walk_tb(error.__traceback__))
