from typing import final

@final
class Seats:
    def __new__(cls, count: int) -> Seats: ...
