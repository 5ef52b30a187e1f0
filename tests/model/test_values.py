from datetime import UTC, datetime, timedelta

import pytest

from crucible.adapters.urls import listen_address
from crucible.model import values
from crucible.model.arena import Tolerance
from crucible.model.endpoint import TcpAddress, UnixAddress
from crucible.model.errors import InvalidArgumentError


@pytest.mark.parametrize(
    ("parse", "text", "expected"),
    [
        (values.duration_s, "10m", 600),
        (values.duration_s, "1H 30m", 5400),
        (values.duration_s, "500ms", 0.5),
        (values.duration_s, "2.5", 2.5),
        (values.size_bytes, "8MiB", 8 << 20),
        (values.size_bytes, "1.5 gb", 1_500_000_000),
        (values.size_bytes, "100", 100),
        (listen_address, "8000", TcpAddress("127.0.0.1", 8000)),
        (listen_address, ":8000", TcpAddress("127.0.0.1", 8000)),
        (listen_address, "0.0.0.0:80", TcpAddress("0.0.0.0", 80)),
        (listen_address, "[::1]:80", TcpAddress("::1", 80)),
        (listen_address, "unix:/run/a.sock", UnixAddress("/run/a.sock")),
        (values.tolerance, "$['a=b'] = 1e-6", Tolerance("$['a=b']", absolute="0.000001")),
        (values.tolerance, "$.a=0.5%", Tolerance("$.a", relative="0.005")),
    ],
)
def test_a_value_is_read_as_people_write_it(parse, text, expected):
    assert parse(text) == expected


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        *((values.duration_s, text) for text in ("", "ten", "-1s", "1,5m", "10min", "inf", "99999d")),
        *((values.size_bytes, text) for text in ("", "8 pages", "-1", "1e9")),
        *((listen_address, text) for text in ("", "localhost", "a:70000", "http://a:80", "::1:80")),
        *((values.tolerance, text) for text in ("$.a", "=1")),
        *((values.fraction, text) for text in ("nan", "inf", "0,1", "1e999999999")),
    ],
)
def test_a_value_that_cannot_be_read_is_named(parse, text):
    with pytest.raises(InvalidArgumentError) as raised:
        parse(text)
    assert repr(text) in str(raised.value)


def test_a_moment_is_a_time_or_how_long_ago():
    assert values.moment("2026-03-01T14:30+01:00") == datetime(2026, 3, 1, 13, 30, tzinfo=UTC)
    assert values.moment("2d") <= datetime.now(UTC) - timedelta(days=2) < values.moment("1d")
    with pytest.raises(InvalidArgumentError, match="neither a time"):
        values.moment("yesterday")
