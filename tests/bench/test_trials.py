from bench.trials import Audit, Load, Trial, cpu_per_request, peak_rss


def trial(cpu_ns: int = 0, requests: int = 1000, rss_bytes: int = 0, problem: str | None = None) -> Trial:
    return Trial(Load(requests, requests), Audit(), cpu_ns, rss_bytes, problem)


def test_cpu_is_in_microseconds_for_each_completed_request() -> None:
    assert cpu_per_request([trial(12_000_000), trial(90_000_000), trial(20_000_000, requests=2000)]).value == 12


def test_one_spoiled_trial_spoils_the_figure() -> None:
    assert cpu_per_request([trial(1), trial(1, problem="errors"), trial(1)]).problem == "errors"
    assert cpu_per_request([trial(1), trial(1, requests=0)]).problem == "no request completed"


def test_the_peak_is_the_highest_of_the_trials() -> None:
    assert peak_rss([trial(rss_bytes=size * 10**6) for size in (100, 400, 200)]).value == 400
