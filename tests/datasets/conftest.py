import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(SimpleHTTPRequestHandler):
    """Serves a folder. A word in the path makes it misbehave."""

    def do_GET(self):
        self.server.asked.append(self.path)
        if "silent" in self.path:
            self.server.stopping.wait()
        else:
            super().do_GET()

    def log_message(self, *_):
        pass

    def end_headers(self):
        if "encoded" in self.path and self.path.endswith(".gz"):
            self.send_header("Content-Encoding", "x-gzip")
        super().end_headers()

    def copyfile(self, source, output):
        output.write(source.read()[: 20 if "dropped" in self.path else None])


@pytest.fixture
def serve(monkeypatch):
    """Serve a folder on loopback, and allow downloads. The server has `address` and the paths `asked`."""
    servers = []

    def start(folder):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.asked = []
        server.stopping = threading.Event()
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("LITHIER_OFFLINE", raising=False)
        return server

    yield start
    for server in servers:
        server.stopping.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def home(tmp_path):
    """The test's LITHIER_DATA."""
    return tmp_path / "lithier-data"


@pytest.fixture
def stored(home):
    """List the files under LITHIER_DATA, hidden ones too."""
    return lambda: sorted(path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file())
