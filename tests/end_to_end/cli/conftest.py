"""One server for each module. Commands run in the test's own process, since a new one costs a second."""

import json
import sys
from dataclasses import dataclass
from unittest.mock import patch

import pytest

from crucible.cli.main import main
from tests.support.process import ANY_PORT
from tests.support.server import LocalServer


@dataclass
class Done:
    status: int
    out: str
    err: str


class Commands:
    def __init__(self, capsys, *connection):
        self._capsys, self._connection = capsys, connection

    def using(self, *connection):
        return Commands(self._capsys, *connection)

    def run(self, words, *arguments):
        line = ["crucible", *words.split(), *map(str, (*arguments, *self._connection))]
        with patch.object(sys, "argv", line), patch.dict("os.environ"), pytest.raises(SystemExit) as stop:
            main()
        return Done(stop.value.code or 0, *self._capsys.readouterr())

    def __call__(self, words, *arguments):
        """What it printed, with single spaces between the words."""
        done = self.run(words, *arguments)
        assert (done.status, done.err) == (0, "")
        return " ".join(done.out.split())

    def json(self, words, *arguments):
        return json.loads(self(words, *arguments, "--json"))

    def refusal(self, words, *arguments, status=1):
        done = self.run(words, *arguments)
        assert (done.status, done.err.count("\n")) == (status, 1), done
        return done.err

    def compare(self, name, serving_url, contender_url, *flags):
        """Starts a run of `NAME-new` against `NAME-old`, and returns the interlay's address and the run's id."""
        self("endpoints create", f"{name}-old", serving_url)
        self("endpoints create", f"{name}-new", contender_url)
        interlay = self.json("interlays create", name, "--listen", ANY_PORT, "--serving", f"{name}-old")
        self("arenas create", name, "--interlay", name, "--contender", f"{name}-new", "--reread-after", 0, *flags)
        return interlay["listen"], self.json("runs start", name)["uuid"]


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    with LocalServer(tmp_path_factory.mktemp("serve") / "data") as server:
        yield server.data_dir


@pytest.fixture
def cli(capsys, data_dir):
    return Commands(capsys, "--data-dir", data_dir)
