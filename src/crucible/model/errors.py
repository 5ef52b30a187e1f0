"""The errors that an operator can act on. Each message is one line that names the cause."""


class CrucibleError(Exception):
    """Something outside the program stands in the way: a busy port, an unreadable directory."""


class InvalidArgumentError(CrucibleError):
    """What was asked for is wrong in itself."""
