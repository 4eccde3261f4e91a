"""What the scripted model servers share."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class LoopbackServer(ThreadingHTTPServer):
    """Serves for the length of a `with` block, which then raises the script's first error."""

    def __init__(self, handler, script):
        super().__init__(("127.0.0.1", 0), handler)
        self.script, self.calls, self.bugs = script, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        if self.bugs:
            raise self.bugs[0]

    def answer(self, call):
        self.calls.append(call)
        try:
            return self.rejection(call) or self.script(call)
        except Exception as bug:
            self.bugs.append(bug)
            return self.lasting_failure(f"the test's script raised {bug!r}")

    def rejection(self, call):
        """The failure with which the real API would answer that call, if any."""
        raise NotImplementedError

    def lasting_failure(self, message):
        """A failure that no client retries."""
        raise NotImplementedError


class LoopbackHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # tests kill their clients
            super().handle()

    def read_body(self):
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def lower_headers(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send(self, status, text, headers=None):
        data = text.encode()
        own = {"content-type": "application/json", "content-length": len(data)}
        self.send_head(status, own | (headers or {}))
        self.wfile.write(data)

    def send_events(self, text):
        self.send(200, text, {"content-type": "text/event-stream"})
