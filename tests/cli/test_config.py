"""The config file: what it declares, the forms it is saved in, and what its errors say."""

import re
from pathlib import Path

import pytest

from crucible.cli.config import Config, load_config
from crucible.model.declaration import HookSpec
from crucible.model.errors import InvalidArgumentError
from crucible.v1 import arena_pb2, endpoint_pb2, interlay_pb2, webhook_pb2

SECRET = "hunter2" * 8
EXAMPLE = """\
[server]
data_dir = "data"
grpc = 7420
disk_budget = "2GiB"

[endpoints.Old]
url = "http://127.0.0.1:9000"

[endpoints.rewrite]
url = "https://app@127.0.0.1:9001"
password_file = "password"
ca_file = "any.pem"

[interlays.orders]
listen = "127.0.0.1:8000"
serving = "Old"
tls_cert = "any.pem"
allow_network = ["10.0.0.0/8"]
exclude = "/admin/**"
reply_timeout = "2m"
hook = ["./promote", "--now"]
hook_timeout = 5

[arenas.orders]
interlay = "orders"
contenders = ["rewrite", "made-elsewhere"]
mirror_writes = ["rewrite"]
sample = "10%"
ignore = ["$.id"]
tolerance = ["$.score=0.5%"]
reread_after = 0
capture_limit = "1MiB"
run = true

[webhooks.chat]
url = "https://127.0.0.1:9002/hook"
events = ["run.completed"]
secret_env = "TEST_SECRET"
"""
INTERLAY = '[interlays.i]\nlisten = 1\nserving = "e"\n'
ARENA = '[arenas.a]\ninterlay = "i"\ncontenders = ["c"]\n'
ENDPOINT = '[endpoints.e]\nurl = "http://h"\n'
WEBHOOK = '[webhooks.w]\nurl = "http://h"\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_SECRET", SECRET)
    (tmp_path / "password").write_bytes(f"{SECRET}\r\n".encode())
    (tmp_path / "any.pem").touch()

    def write_and_load(content):
        (tmp_path / "crucible.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(tmp_path / "crucible.toml")

    return write_and_load


def test_a_file_becomes_messages_with_paths_from_its_own_folder(load, tmp_path):
    config, pem = load(EXAMPLE), str(tmp_path / "any.pem")
    declared = config.declaration
    assert (config.data_dir, config.grpc, config.disk_budget_bytes) == (tmp_path / "data", "7420", 2 << 30)
    assert declared.endpoints == (
        endpoint_pb2.Endpoint(name="Old", url="http://127.0.0.1:9000"),
        endpoint_pb2.Endpoint(name="rewrite", url="https://app@127.0.0.1:9001", password=SECRET, ca_file=pem),
    )
    assert declared.interlays == (
        interlay_pb2.Interlay(
            name="orders",
            listen="127.0.0.1:8000",
            serving_endpoint_uuid="Old",
            tls={"certificate_file": pem, "key_file": pem},
            allowed_networks=["10.0.0.0/8"],
            timeouts={"reply_s": 120},
            routes={"exclude": ["/admin/**"]},
        ),
    )
    assert declared.arenas == (
        arena_pb2.Arena(
            name="orders",
            interlay_uuid="orders",
            contenders=[{"endpoint_uuid": "rewrite", "mirror_writes": True}, {"endpoint_uuid": "made-elsewhere"}],
            sample_ratio=0.1,
            rules={"ignore": ["$.id"], "tolerances": [{"path": "$.score", "absolute": "0", "relative": "0.005"}]},
            limits={"reread_after_s": 0, "capture_bytes": 1 << 20},
        ),
    )
    assert declared.running == ("orders",)
    assert declared.hooks == {"orders": HookSpec((str(tmp_path / "promote"), "--now"), 5)}
    assert declared.webhooks == (
        webhook_pb2.Webhook(name="chat", url="https://127.0.0.1:9002/hook", events=["run.completed"], secret=SECRET),
    )
    assert SECRET not in repr(config)


def test_an_empty_file_declares_nothing(load):
    assert load("") == Config()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + EXAMPLE,
        EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.replace("\n", "\n\n  "),
        re.sub(r"(?m)^\[?\w+", lambda key: key[0].upper(), EXAMPLE),
        re.sub(r"(?m)^\w+", lambda key: key[0].replace("_", "-"), EXAMPLE),
    ],
    ids=["bom", "crlf", "blank lines", "upper case", "dashes"],
)
def test_how_it_was_saved_makes_no_difference(load, saved):
    assert load(saved) == load(EXAMPLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[arena.a]", "arena: unknown key; did you mean arenas?"),
        (ARENA + "sampel = 1", "arenas.a.sampel: unknown key; did you mean sample?"),
        (ARENA + "sample = 1\nSample = 0.5", "arenas.a.sample: given twice"),
        (ARENA + "sample = 10", "arenas.a.sample: the sample ratio is above 0 and at most 1"),
        (ARENA + 'sample = "half"', "arenas.a.sample: 'half' is not a number"),
        (ARENA + "sample = nan", "arenas.a.sample: 'nan' is not a number"),
        (ARENA + "sample = true", "arenas.a.sample: takes one value"),
        (ARENA + "concurrency = 99999999999", "arenas.a.concurrency: concurrency is 1 to"),
        (ARENA + "queue = 1.5", "arenas.a.queue: takes a whole number"),
        (ARENA + 'run = "yes"', "arenas.a.run: takes true or false"),
        (ARENA + 'ignore = ["$["]', "arenas.a.ignore: "),
        (ARENA + 'tolerance = ["$.a"]', "arenas.a.tolerance: '$.a' is not PATH=AMOUNT"),
        (ARENA + 'mirror_writes = ["d"]', "arenas.a.mirror_writes: no contender is named 'd'"),
        (ARENA + "mirror_writes = true", "arenas.a.mirror_writes: takes a list"),
        (ARENA + 'outcome_only = true\nignore = ["$.a"]', "arenas.a.outcome_only: an outcome-only run"),
        (ARENA.replace('"c"', '"c", "c"'), "arenas.a.contenders: two contenders are named 'c'"),
        (ARENA.replace('"c"', ""), "arenas.a.contenders: a run has 1 to 16 contenders"),
        (f"{ARENA}run = true\n{ARENA.replace('.a]', '.b]')}run = true", "arenas.b.run: an interlay has one run"),
        ("[interlays.i]\nlisten = 1", "interlays.i.serving: is missing"),
        (INTERLAY + "threads = 0", "interlays.i.threads: an interlay has 1 to"),
        (INTERLAY + "max_connections = 99999999999", "interlays.i.max_connections: "),
        (INTERLAY + "idle_timeout = 0", "interlays.i.idle_timeout: a timeout must be above 0"),
        (INTERLAY + 'allow_network = ["10.0.0.1/8"]', "interlays.i.allow_network: 10.0.0.1/8 has host bits set"),
        (INTERLAY + 'tls_key = "any.pem"', "interlays.i.tls_key: needs interlays.i.tls_cert"),
        (INTERLAY + 'hook = "promote --now"', "interlays.i.hook: no shell reads it"),
        (INTERLAY + "hook_timeout = 5", "interlays.i.hook: is missing"),
        (ENDPOINT + 'ca_file = "absent.pem"', "endpoints.e.ca_file: "),
        ('[endpoints]\nurl = "http://h"', "endpoints.url: each of the endpoints has a table of its own"),
        ('[[endpoints]]\nurl = "http://h"', "endpoints: must be a table"),
        ('[endpoints."a b"]', "endpoints.'a b': a name has"),
        (WEBHOOK, "webhooks.w: needs secret_env or secret_file"),
        (WEBHOOK + 'secret_env = "TEST_SECRET"\nevents = ["done"]', "webhooks.w.events: 'done' is not one of"),
        (WEBHOOK + 'secret_file = "crucible.toml"', "webhooks.w.secret_file: the secret is 24 to 64 bytes"),
        ('[server]\ngrpc = "nowhere"', "server.grpc: 'nowhere' is not an address"),
        ("[server]\ngrpc =\u00a01", "(at line 2, column 7); replace the no-break space there"),
        ("[server]".encode("utf-16"), "save it as UTF-8"),
        pytest.param("#\n" * (1 << 20), "too large for a config file", id="large"),
        pytest.param("a." * 20_000 + "a = 1", "line 1 has over", id="long"),
        pytest.param("a = " + "[\n" * 20_000, "not valid TOML", id="deep"),
    ],
)
def test_an_error_names_the_file_and_the_key(load, content, message):
    with pytest.raises(InvalidArgumentError, match=rf"crucible\.toml: .*{re.escape(message)}"):
        load(content)


@pytest.mark.parametrize(
    "content",
    [
        f'{ENDPOINT}password = "{SECRET}"',
        f'{ENDPOINT}password_env = "{SECRET}"',
        f'{ENDPOINT}password_file = "{SECRET}"',
        f"{ENDPOINT}password_env = {SECRET}",
        f'[endpoints.e]\nurl = "redis://:{SECRET}@h/3"',
        f'[endpoints.e]\nurl = "http://u:{SECRET}@h"\n{INTERLAY}',
        f'[server]\ngrpc = "http://u:{SECRET}@h"',
        ARENA.replace('"c"', f'"c=redis://:{SECRET}@h"'),
        f'[webhooks.w]\nurl = "ftp://h/{SECRET}"',
    ],
)
def test_no_error_repeats_a_secret(load, content):
    with pytest.raises(InvalidArgumentError) as refusal:
        load(content)
    assert SECRET not in str(refusal.value)


def test_the_documented_example_is_valid(load, monkeypatch):
    example = re.search(r"```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/configuration.md").read_text(), re.S)[
        1
    ]
    for variable in re.findall(r'_env = "(\w+)"', example):
        monkeypatch.setenv(variable, SECRET)
    assert load(example).declaration.running == ("orders",)
