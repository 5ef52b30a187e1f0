"""The client against scripted gRPC servers. tests/end_to_end has it against the real one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import grpc
import pyarrow as pa
import pytest
import trustme
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

import crucible
from crucible import Client
from crucible.store.servers import ServerAddress, announce
from crucible.v1 import evidence_pb2, run_pb2
from tests.support.waiting import DEADLINE_S


class Script(grpc.GenericRpcHandler):
    """Answers each method with a function of the request's bytes and the context."""

    def __init__(self, answers):
        self.answers = answers

    def service(self, details):
        name = details.method.rpartition("/")[2]
        streams = name.startswith(("Watch", "Export"))
        handler = grpc.unary_stream_rpc_method_handler if streams else grpc.unary_unary_rpc_method_handler
        return handler(self.answers[name], response_serializer=lambda message: message.SerializeToString())


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


@pytest.fixture
def scripted(stack):
    def start(credentials=None, **answers):
        server = grpc.server(ThreadPoolExecutor(2), [Script(answers)])
        anywhere = "127.0.0.1:0"
        port = server.add_secure_port(anywhere, credentials) if credentials else server.add_insecure_port(anywhere)
        server.start()
        stack.callback(server.stop, None)
        return f"127.0.0.1:{port}"

    return start


def refusing(code, reason, **metadata):
    def answer(_, context):
        status = status_pb2.Status(code=code.value[0], message="refused")
        status.details.add().Pack(error_details_pb2.ErrorInfo(reason=reason, metadata=metadata))
        context.abort_with_status(rpc_status.to_status(status))

    return answer


def echoing_the_key(_, context):
    return run_pb2.Run(uuid=dict(context.invocation_metadata())["authorization"])


def test_importing_the_package_or_the_command_loads_nothing_heavy():
    def loaded(module):
        script = f"import sys, {module}; print(*sys.modules)"
        return set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())

    heavy = {"pyarrow", "sqlalchemy", "duckdb", "numpy"}
    assert loaded("crucible") & {*heavy, "crucible", "grpc", "google.protobuf", "trio"} == {"crucible"}
    assert loaded("crucible.cli.root, crucible.client") & {*heavy, "grpc"} == {"grpc"}


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (grpc.StatusCode.ABORTED, crucible.AbortedError),
        (grpc.StatusCode.FAILED_PRECONDITION, crucible.CrucibleError),
        (grpc.StatusCode.INTERNAL, crucible.CrucibleError),
    ],
)
def test_a_refusal_is_raised_with_its_status_reason_and_metadata(scripted, code, kind):
    with Client(scripted(GetRun=refusing(code, "WHY", message="7"))) as client, pytest.raises(kind) as refusal:
        client.get_run()
    error = refusal.value
    assert (type(error), error.status, str(error)) == (kind, code.name, "refused")
    assert (error.reason, error.metadata) == ("WHY", {"message": "7"})


def test_every_unary_call_has_a_deadline_and_a_switch_has_a_long_one(scripted):
    def remaining(_, context):
        return run_pb2.Run(interlay_revision=round(context.time_remaining()))

    with Client(scripted(GetRun=remaining, StopRun=remaining)) as client:
        chosen, usual = client.get_run(timeout_s=20).interlay_revision, client.get_run().interlay_revision
        assert chosen <= 21 < usual <= 61 < client.stop_run().interlay_revision < 1000


def test_a_value_that_does_not_fit_its_field_is_an_invalid_argument(scripted):
    with Client(scripted()) as client, pytest.raises(crucible.InvalidArgumentError):
        client.list_runs(page_size=1 << 40)


def test_all_pages_are_walked_with_the_same_filter(scripted):
    def page(raw, _):
        request = run_pb2.ListRunsRequest.FromString(raw)
        runs = [{"uuid": f"{request.interlay_uuid}{len(request.page_token)}"}]
        return run_pb2.ListRunsResponse(runs=runs, next_page_token={"": "x", "x": "xx"}.get(request.page_token))

    with Client(scripted(ListRuns=page)) as client:
        assert [run.uuid for run in client.iter_runs(interlay_uuid="i")] == ["i0", "i1", "i2"]


def test_closing_a_stream_ends_the_call(scripted):
    ended = Event()

    def watch(_, context):
        context.add_callback(ended.set)
        yield run_pb2.WatchRunResponse()
        ended.wait(DEADLINE_S)

    with Client(scripted(WatchRun=watch)) as client:
        updates = client.watch_run()
        next(updates)
        updates.close()
        assert ended.wait(DEADLINE_S / 2)


def exporting(table, piece_bytes, then=None):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=100)
    stream = sink.getvalue().to_pybytes()

    def export(raw, context):
        for start in range(0, len(stream) // 2 if then else len(stream), piece_bytes):
            yield evidence_pb2.ExportEvidenceResponse(arrow_ipc=stream[start : start + piece_bytes])
        if then:
            then(raw, context)

    return export


@pytest.mark.parametrize("piece_bytes", [97, 1 << 20])
def test_an_export_is_one_arrow_stream_however_it_is_cut(scripted, piece_bytes):
    table = pa.table({"number": range(1000)})
    with Client(scripted(ExportEvidence=exporting(table, piece_bytes))) as client:
        assert client.export(table="gaps").read_all() == table


def test_an_export_that_fails_midway_is_not_mistaken_for_a_short_one(scripted):
    export = exporting(pa.table({"number": range(1000)}), 97, refusing(grpc.StatusCode.UNAUTHENTICATED, "KEY_REVOKED"))
    with Client(scripted(ExportEvidence=export)) as client, pytest.raises(crucible.UnauthenticatedError):
        client.export().read_all()


def test_a_key_goes_to_another_machine_only_over_tls_or_when_told(monkeypatch):
    opened = []
    monkeypatch.setattr(grpc, "insecure_channel", lambda address, _: opened.append(f"plain {address}"))
    monkeypatch.setattr(grpc, "secure_channel", lambda address, *_: opened.append(f"tls {address}"))
    for server in ("crucible.test:1", "http://192.0.2.1", "127.0.0.1.crucible.test:1", "[2001:db8::1]:1"):
        with pytest.raises(crucible.InvalidArgumentError, match="plain text"):
            Client(server, key="k")
    Client("https://crucible.test", key="k")
    Client("crucible.test:1", key="k", insecure=True)
    Client("[::1]:1", key="k")
    assert opened == ["tls crucible.test:7420", "plain crucible.test:1", "plain [::1]:1"]


def test_loopback_is_reached_past_a_configured_proxy(scripted, monkeypatch):
    monkeypatch.setenv("grpc_proxy", f"http://{scripted()}")
    for name in ("no_proxy", "no_grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
    with Client(scripted(GetRun=echoing_the_key), key="k\n") as client:
        assert client.get_run().uuid == "Bearer k"


def test_a_data_directory_leads_to_the_server_that_holds_the_run_and_to_no_other(scripted, stack, tmp_path):
    with pytest.raises(crucible.UnavailableError, match="no server is running"):
        Client.for_data_dir(tmp_path)
    (tmp_path / "admin.key").write_text("k\n")
    holder = scripted(GetRun=echoing_the_key, WatchRun=lambda *_: iter([run_pb2.WatchRunResponse()]))
    elsewhere = refusing(grpc.StatusCode.FAILED_PRECONDITION, "SERVED_ELSEWHERE", server=holder)
    stack.enter_context(announce(tmp_path, ServerAddress(scripted(GetRun=elsewhere, WatchRun=elsewhere), "")))
    with Client.for_data_dir(tmp_path) as client:
        with pytest.raises(crucible.CrucibleError, match="refused"):
            client.get_run()
        with announce(tmp_path, ServerAddress(holder, "")):
            assert client.get_run().uuid == "Bearer k"
            assert len(list(client.watch_run())) == 1


def test_a_data_directory_vouches_for_its_servers_certificate(scripted, stack, tmp_path):
    issued, chain = trustme.CA().issue_cert("*.crucible.test"), tmp_path / "chain.pem"
    issued.private_key_and_cert_chain_pem.write_to_path(chain)
    credentials = grpc.ssl_server_credentials([(issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes())])
    address = scripted(credentials, GetRun=echoing_the_key)
    stack.enter_context(announce(tmp_path, ServerAddress(address, "", chain)))
    with Client.for_data_dir(tmp_path, key="k") as client:
        assert client.get_run().uuid == "Bearer k"
    with Client(f"https://{address}", key="k") as client, pytest.raises(crucible.UnavailableError, match=address):
        client.get_run()
