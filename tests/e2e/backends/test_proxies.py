"""The built-in agent behind a SOCKS proxy that relays only to the test's own model server."""

import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit

import pytest

from sdd.domain.errors import UsageError
from tests.support.bench import DONE, Finish, bench_for

pytestmark = pytest.mark.parametrize(
    "backend", ["anthropic", pytest.param("openai", marks=pytest.mark.slow)]
)


class Socks(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):  # no login; connected
            client.recv(512)
            client.sendall(answer)
        self.server.was_used = True
        with socket.create_connection(("127.0.0.1", self.server.model_port)) as model:
            other = {client: model, model: client}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


def test_all_proxy_is_used_and_one_of_an_unknown_kind_is_named(project, backend):
    project.commit({})
    with (
        bench_for(project, backend) as bench,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy,
    ):
        server = bench.chat if backend == "openai" else bench.messages
        proxy.daemon_threads, proxy.model_port = True, urlsplit(server.url).port
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"):
            del bench.env[name]
        try:
            bench.env["ALL_PROXY"] = f"socks5://127.0.0.1:{proxy.server_address[1]}"
            assert bench.dispatch(Finish(DONE)).result == DONE and proxy.was_used
            bench.env["ALL_PROXY"] = f"socks4://me:hunter2@127.0.0.1:{proxy.server_address[1]}"
            with pytest.raises(UsageError, match=r"ALL_PROXY.* socks5://") as refusal:
                bench.dispatch()
            assert "hunter2" not in str(refusal.value)
        finally:
            proxy.shutdown()
