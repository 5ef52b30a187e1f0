from crucible.store.servers import ServerAddress, announce, live_servers

FIRST = ServerAddress("127.0.0.1:1", "127.0.0.1:2")


def test_a_server_is_found_for_as_long_as_it_lives(tmp_path):
    second = ServerAddress("127.0.0.1:3", "127.0.0.1:4", tmp_path / "chain.pem")
    assert live_servers(tmp_path) == []
    with announce(tmp_path, FIRST):
        with announce(tmp_path, second):
            assert set(live_servers(tmp_path)) == {FIRST, second}
        assert live_servers(tmp_path) == [FIRST]
    assert list((tmp_path / "servers").iterdir()) == []


def test_what_a_crash_left_is_ignored_and_then_removed(tmp_path):
    with announce(tmp_path, FIRST):
        (file,) = (tmp_path / "servers").iterdir()
        content = file.read_bytes()
    file.write_bytes(content)
    assert live_servers(tmp_path) == []
    with announce(tmp_path, FIRST):
        assert not file.exists()
