import pytest

from bench.http.wrk import parse
from bench.processes import BenchError
from bench.trials import Load

OUTPUT = """Running 5s test @ http://127.0.0.1:40001/orders/42
  1 threads and 32 connections
  Thread Stats   Avg      Stdev     Max   +/- Stdev
    Latency   650.12us  210.40us   5.02ms   80.11%
    Req/Sec    48.90k     2.10k   52.33k    70.00%
  243210 requests in 5.00s, 260.01MB read
{errors}Requests/sec:  48622.61
Transfer/sec:     51.98MB
"""


def test_reads_the_totals() -> None:
    assert parse(OUTPUT.format(errors="")) == Load(243210, 48622.61)


def test_names_every_kind_of_error() -> None:
    errors = "  Socket errors: connect 0, read 7, write 0, timeout 2\n  Non-2xx or 3xx responses: 31\n"
    assert parse(OUTPUT.format(errors=errors)).problem == "wrk saw errors: 7 read, 2 timeout, 31 status"


def test_output_without_totals_is_not_a_figure() -> None:
    with pytest.raises(BenchError, match="Connection refused"):
        parse("unable to connect to 127.0.0.1:40001 Connection refused")
