import threading
from collections import deque

from hypothesis import given
from hypothesis import strategies as st

from crucible._native.core.ring import Ring


def footprint(record):
    return 8 + (len(record) + 7) // 8 * 8


@given(st.lists(st.none() | st.builds(bytes.__mul__, st.binary(max_size=5), st.integers(0, 600)), max_size=80))
def test_it_behaves_as_a_queue_that_is_bounded_in_bytes(steps):
    ring, model = Ring(4096), deque()
    for record in steps:
        if record is None:
            assert ring.get_nowait() == (model.popleft() if model else None)
        else:
            fits = sum(map(footprint, model)) + footprint(record) <= ring.capacity
            assert ring.put_nowait(record) == fits
            model.extend([record] * fits)


def test_a_record_as_large_as_the_ring_fits_wherever_the_last_one_ended():
    ring = Ring(4096)
    largest = bytes(range(1, 9)) * (ring.capacity // 8 - 1)
    for offset in range(0, 5000, 700):
        for record in (bytes(offset % 3000), largest):
            assert ring.put_nowait(record)
            assert ring.get_nowait() == record


def test_records_from_several_threads_arrive_whole_and_each_threads_in_order():
    ring, count = Ring(1 << 16), 5000

    def record(producer, number):
        return bytes([producer]) + number.to_bytes(2) * (1 + number % 50)

    def produce(producer):
        for number in range(count):
            while not ring.put_nowait(record(producer, number)):
                pass

    threads = [threading.Thread(target=produce, args=(producer,), daemon=True) for producer in range(3)]
    for thread in threads:
        thread.start()
    received = [0, 0, 0]
    while sum(received) < 3 * count:
        if got := ring.get_nowait():
            assert got == record(got[0], received[got[0]])
            received[got[0]] += 1
    assert ring.get_nowait() is None
