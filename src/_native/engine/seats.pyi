from typing import final

MAX_UNSEATED: int

@final
class Seats:
    def __new__(cls, count: int) -> Seats: ...
