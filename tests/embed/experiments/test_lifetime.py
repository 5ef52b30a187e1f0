"""An experiment through switches, restarts, forks and the end of its process."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import crucible
from crucible.adapters.registry import parse_endpoint
from crucible.embed.experiments.functions import urls_of
from tests.support.experiments import fates, settled
from tests.support.summaries import target
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[3]


def old():
    return "old"


def new():
    return "new"


def run_python(*arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def run_script(text, data_dir):
    return run_python("-c", textwrap.dedent(text), data_dir)


def stored_summary(data_dir):
    with crucible.Engine(data_dir) as engine, engine.client() as client:
        (run,) = client.iter_runs()
        return client.get_summary(run_uuid=run.uuid)


def revision(client):
    (interlay,) = client.iter_interlays()
    return interlay.revision


def promote(engine, function, **more):
    function()
    summary = settled(function)
    with engine.client() as client:
        client.complete_run(
            run_uuid=summary.run.run_uuid,
            selected_endpoint_uuid=target(summary).endpoint_uuid,
            expected_interlay_revision=revision(client),
            acknowledge_warnings=True,
            override_verdict_reason="they are meant to differ",
            **more,
        )
    wait_until(lambda: function() == "new", "the contender serves")
    return summary.run.run_uuid


def test_a_completion_switches_the_function_and_a_rollback_switches_it_back(tmp_path):
    with crucible.Engine(tmp_path) as engine:
        function = engine.experiment("words", contenders={"rewrite": new})(old)
        run_uuid = promote(engine, function, reverse="REVERSE_READS")
        wait_until(lambda: "previous" in function.tap.contender_urls, "the reverse run begins")
        wait_until(lambda: function() and fates(settled(function), "previous")["mismatched"], "it compares")
    with crucible.Engine(tmp_path) as engine, engine.client() as client:
        function = engine.experiment("words", contenders={"rewrite": new})(old)
        assert function() == "new"
        client.roll_back_run(run_uuid=run_uuid, expected_interlay_revision=revision(client))
        wait_until(lambda: function() == "old", "the earlier function serves")


def test_a_promoted_function_that_is_gone_is_an_error_at_decoration(tmp_path):
    with crucible.Engine(tmp_path) as engine:
        promote(engine, engine.experiment("words", contenders={"rewrite": new})(old))
    with crucible.Engine(tmp_path) as engine, pytest.raises(crucible.CrucibleError, match=r"/new, which is none of"):
        engine.experiment("words", contenders={"other": lambda: "other"})(old)
    with crucible.Engine(tmp_path) as engine:
        assert engine.experiment("words", contenders={"previous": old})(new)() == "new"


def test_each_function_has_its_own_url_in_any_order():
    first, second = (lambda: 1), (lambda: 2)
    serving, urls = urls_of(old, {"a": first, "b": second, "same": old, "new": new})
    assert len({serving, *urls.values()}) == 5
    assert urls_of(old, {"b": second}) == (serving, {"b": urls["b"]})
    assert all(parse_endpoint("any", url).url == url for url in (*urls.values(), "python://Shop.Prices/Cart.total"))


@pytest.mark.parametrize("url", ["python://module", "python://module:80/f", "python://a@module/f", "python://m/f?a=1"])
def test_a_url_names_a_function_and_nothing_else(url):
    with pytest.raises(crucible.InvalidArgumentError):
        parse_endpoint("any", url)


def test_an_interlay_that_listens_refuses_a_function(tmp_path):
    with crucible.Engine(tmp_path) as engine, engine.client() as client:
        endpoint = client.create_endpoint(endpoint={"name": "price", "url": "python://shop/price"})
        assert [check.name for check in client.check_endpoint(endpoint_uuid=endpoint.uuid).checks] == ["answers"]
        with pytest.raises(crucible.InvalidArgumentError, match="cannot serve an interlay that listens"):
            client.create_interlay(
                interlay={"name": "shop", "listen": "127.0.0.1:0", "serving_endpoint_uuid": endpoint.uuid}
            )


def test_exit_counts_what_is_queued_and_stores_no_payload(tmp_path):
    script = """
        import sys, threading, crucible
        contenders = {"stuck": lambda word: threading.Event().wait(), "rewrite": lambda word: {word: word * 2}}
        engine = crucible.Engine(sys.argv[1])
        function = engine.experiment("words", contenders=contenders, timeout_s=3600)(lambda word: {word: word})
        for _ in range(3):
            function("swordfish")
    """
    run_script(script, tmp_path)
    summary = stored_summary(tmp_path)
    assert (fates(summary, "stuck"), fates(summary)) == ({"abandoned": 3}, {"mismatched": 3})
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"swordfish" in path.read_bytes()]


def test_a_worker_and_its_forked_child_feed_one_run_and_stay_light(tmp_path):
    script = """
        import os, sys, threading, crucible
        parent, release = os.getpid(), threading.Event()
        def price(number): return number
        def rewrite(number): return (os.getpid() != parent or release.wait()) and number
        price = crucible.attach_experiment(sys.argv[1], "prices", contenders={"rewrite": rewrite}, timeout_s=60)(price)
        assert price.tap.wait_until_connected(30)
        price(1), price(2)
        if os.fork() == 0:
            assert price.tap.wait_until_connected(30)
            price(3)
            sys.exit(not price.tap.flush())
        assert os.wait()[1] == 0
        release.set()
        assert price.tap.flush()
        print(*{"pyarrow", "numpy", "trio", "grpc", "asyncio"} & set(sys.modules))
    """
    with crucible.Engine(tmp_path) as engine:
        contenders = {"rewrite": "python://__main__/rewrite"}
        tap = engine.compare("prices", serving="python://__main__/price", contenders=contenders)
        assert run_script(script, tmp_path).split() == []
        assert fates(tap.summary()) == {"matched": 3}


def test_the_function_outlives_its_engine(tmp_path):
    with crucible.Engine(tmp_path) as engine:
        function = engine.experiment("words", contenders={"rewrite": new})(old)
    assert function() == "old"


def test_the_example_finds_its_bug(tmp_path):
    printed = run_python(ROOT / "examples" / "plain_function.py", tmp_path)
    assert printed.splitlines() == ["rewrite: 990 matched, 10 mismatched", "  $.total differed 10 times"]
