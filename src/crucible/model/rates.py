"""Token buckets that hold one second of their rate."""

import threading
from time import monotonic


class Rates:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._paid_until: dict[str, float] = {}

    def take(self, name: str, amount: int, rate_per_s: float) -> bool:
        """An amount larger than the bucket passes when the bucket is full, and leaves a debt."""
        with self._lock:
            now = monotonic()
            owed_s = max(self._paid_until.get(name, now) - now, 0)
            if amount and owed_s and owed_s + amount / rate_per_s > 1:
                return False
            self._paid_until[name] = now + owed_s + amount / rate_per_s
            return True
