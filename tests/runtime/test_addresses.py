import socket
from unittest.mock import Mock

import pytest
import trio

from crucible._native.core.vocabulary import Outcome
from crucible.adapters.dialling import Dialler, ProbeError
from crucible.model.errors import InvalidArgumentError
from crucible.runtime.addresses import is_metadata_address, lead_to_one_server
from crucible.runtime.locator import Locator
from tests.support.in_process import Names, selected


@pytest.mark.parametrize("alias", ["127.0.0.1", "0.0.0.0", "::ffff:127.0.0.1"])
def test_spellings_of_one_address_lead_to_one_server(alias):
    assert lead_to_one_server([("127.0.0.1", 9000)], [("192.0.2.1", 9000), (alias, 9000)])
    assert not lead_to_one_server([("127.0.0.1", 9000)], [(alias, 9001)])


@pytest.mark.parametrize(("bound", "same"), [("0.0.0.0", True), ("127.0.0.1", False)])
def test_two_local_addresses_are_one_server_if_it_listens_on_both(bound, same):
    with socket.create_server((bound, 0)) as server:
        port = server.getsockname()[1]
        assert lead_to_one_server([("127.0.0.1", port)], [("127.0.0.2", port)]) == same
        assert not lead_to_one_server([("127.0.0.1", port)], [("192.0.2.1", port)])


def test_a_link_to_a_socket_is_that_socket(tmp_path):
    (tmp_path / "link").symlink_to("socket")
    assert lead_to_one_server([str(tmp_path / "socket")], [str(tmp_path / "link")])
    assert not lead_to_one_server([str(tmp_path / "socket")], [str(tmp_path / "other"), ("127.0.0.1", 1)])


@pytest.mark.parametrize(
    "host",
    [
        "169.254.169.254",
        "169.254.0.1",
        "::ffff:169.254.169.254",
        "::ffff:a9fe:a9fe",
        "fe80::1%lo",
        "febf::1",
        "fd00:ec2::254",
    ],
)
def test_link_local_and_metadata_addresses_are_known(host):
    assert is_metadata_address(host)


@pytest.mark.parametrize("host", ["169.253.255.255", "169.255.0.0", "10.0.0.1", "::1", "fec0::1", "fd00:ec2::253"])
def test_their_neighbours_are_not(host):
    assert not is_metadata_address(host)


async def test_a_name_that_comes_to_lead_to_metadata_has_no_address_to_dial():
    """Nothing here has a thread or a socket that could connect."""
    names, endpoint = Names(), selected("http://moving.test")
    trio.socket.set_custom_hostname_resolver(names)
    locator = Locator(endpoint, lambda _: None)
    locator.remote = Mock()
    for host, published in (
        ("127.0.0.1", ([("127.0.0.1", 80)],)),
        ("169.254.169.254", ([], Outcome.OUTCOME_ADDRESS_REFUSED)),
    ):
        names.set("moving.test", host)
        await locator.look_up()
        locator.publish()
        locator.remote.set_addresses.assert_called_with(*published)
    with pytest.raises(InvalidArgumentError, match="metadata"):
        locator.approve()
    with pytest.raises(ProbeError, match="metadata"):
        await Dialler.prepare(endpoint)
