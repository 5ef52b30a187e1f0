"""Which server and key a command uses, and how it shows what others wrote."""

import pytest

from crucible.cli.control.session import Session
from crucible.cli.control.tables import checklist, details, listing
from crucible.client import client
from crucible.store.servers import ServerAddress, announce
from crucible.v1.check_pb2 import Check


@pytest.fixture
def chosen(monkeypatch, tmp_path):
    """The server and the key, with nothing connected to."""
    seen = []
    monkeypatch.setattr(client, "GrpcTransport", lambda server, key, *_: seen.append((server, key)))
    monkeypatch.setattr(client, "DataDirTransport", lambda _, key, *__: seen.append(("directory", key)))

    def choose(environment, flags):
        for name in ("CRUCIBLE_SERVER", "CRUCIBLE_KEY"):
            monkeypatch.setenv(name, environment.get(name, ""))
        assert Session(flags).client
        return seen.pop()

    with announce(tmp_path, ServerAddress("", "")):
        yield choose


def test_flags_outrank_the_environment_and_its_key_stays_with_its_server(chosen, tmp_path):
    both = {"CRUCIBLE_SERVER": "theirs", "CRUCIBLE_KEY": "their key"}
    (tmp_path / "key").write_text("filed\n")
    assert chosen(both, {}) == ("theirs", "their key")
    assert chosen(both, {"server": "mine", "key_file": tmp_path / "key"}) == ("mine", "filed")
    assert chosen(both, {"data_dir": tmp_path}) == ("directory", None)
    assert chosen({"CRUCIBLE_KEY": "mine"}, {"data_dir": tmp_path}) == ("directory", "mine")


def test_a_name_is_neither_markup_nor_an_escape_sequence(capsys):
    name = "[red]a[/red]:smile:\x1b[2J\n"
    Session({}).show([name, listing([{"name": [name]}], ""), details({"name": name}), checklist([Check(message=name)])])
    assert capsys.readouterr().out.count(r"[red]a[/red]:smile:\x1b[2J\n") == 4
