import hashlib
import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest

from lithier import LithierError
from lithier.text.embeddings.encoder import opened
from lithier.text.embeddings.files import folder_of, identify

COMMIT = "c0ffee" + "0" * 34


@pytest.fixture
def hub(tiny, write, tmp_path, monkeypatch):
    """A Hub on loopback with one model, owner/tiny, and an empty cache. It notes what is asked of it."""
    constants = pytest.importorskip("huggingface_hub.constants")
    folder = tiny("published")
    write("published/modeling.py", "raise SystemExit")
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}
    tags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(self.path).partition("?")[0]
            name = path.partition(f"/resolve/{COMMIT}/")[2]
            server.asked.append(name or path)
            tree = [{"type": "file", "path": key, "size": len(files[key]), "oid": tags[key]} for key in files]
            about = tree if "/tree/" in path else {"id": "owner/tiny", "sha": COMMIT}
            body = files.get(name) or json.dumps(about).encode()
            self.send_response(200 if "/owner/tiny" in path and name != server.lost else 404)
            for key, value in {
                "Content-Length": len(body),
                "ETag": tags.get(name),
                "X-Repo-Commit": COMMIT,
            }.items():
                self.send_header(key, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.lost, address = [], None, f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("LITHIER_OFFLINE", "0")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_takes_no_code_and_happens_once(hub, tmp_path):
    identity = identify("owner/tiny")
    assert identity == ("owner/tiny", COMMIT, "onnx/model.onnx", identify(tmp_path / "published").checksum)
    assert "tokenizer.json" in hub.asked and "modeling.py" not in hub.asked
    hub.asked.clear()
    assert identify("owner/tiny") == identity and opened(identity).width == 4 and not hub.asked


def test_another_machine_gets_the_recorded_revision(hub, tmp_path):
    identity = identify("owner/tiny")
    shutil.rmtree(tmp_path / "hub")
    hub.asked.clear()
    assert folder_of(identity).name == COMMIT and not any("main" in each for each in hub.asked)


def test_a_cache_that_another_program_filled_in_part_is_completed(hub):
    from huggingface_hub import hf_hub_download

    identity = identify("owner/tiny")
    shutil.rmtree(folder_of(identity).parents[1])
    folder = Path(hf_hub_download("owner/tiny", "tokenizer.json", revision=COMMIT)).parent
    assert not (folder / "onnx").exists() and folder_of(identity) == folder


def test_offline_asks_nothing(hub, monkeypatch):
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    with pytest.raises(LithierError, match=r"LITHIER_OFFLINE forbids downloads\. Unset it"):
        identify("owner/tiny")
    assert not hub.asked


def test_a_failed_download_is_one_message_and_is_taken_up_again(hub):
    with pytest.raises(LithierError, match=r"owner/other is no folder, and could not be downloaded.*404"):
        identify("owner/other")
    hub.lost = "tokenizer.json"
    with pytest.raises(LithierError, match="could not be downloaded"):
        identify("owner/tiny")
    hub.lost = None
    assert opened(identify("owner/tiny")).width == 4


def test_a_folder_says_what_it_lacks(tiny, tmp_path):
    folder = tiny()
    small = (folder / "onnx/model.onnx").rename(folder / "onnx/small.onnx")
    with pytest.raises(LithierError, match=r"Add one of 'onnx.small\.onnx' to its name"):
        identify(folder)
    assert identify(small)[:3] == (str(folder), None, "onnx/small.onnx")
    (folder / "tokenizer.json").unlink()
    with pytest.raises(LithierError, match=r"has no tokenizer\.json"):
        identify(small)
    with pytest.raises(LithierError, match="is no folder, and no name"):
        identify(tmp_path / "absent")


def test_the_missing_extra_is_named_before_the_data_is_read(lithier, write, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    result = lithier("train", write("empty.csv", ""), "--model", tmp_path / "m", "--embeddings", "owner/tiny")
    assert result.exit_code == 1 and "`embeddings` extra" in result.stderr
