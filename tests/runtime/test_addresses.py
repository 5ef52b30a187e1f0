import socket

import pytest

from crucible.runtime.addresses import lead_to_one_server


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
