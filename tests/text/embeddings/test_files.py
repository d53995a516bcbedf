import hashlib
import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

from lithier import LithierError
from lithier.files import checksum
from lithier.text.embeddings import load_encoder
from lithier.text.encoder_files import folder_of, identify

COMMIT = "c0ffee" + "0" * 34


@pytest.fixture
def hub(tiny, write, tmp_path, monkeypatch):
    """A Hub on loopback with one model, owner/tiny, and an empty cache. It notes what is asked of it.

    `publish` replaces the model's files with those of a folder.
    """
    constants = pytest.importorskip("huggingface_hub.constants")
    folder = tiny("published")
    write("published/modeling.py", "raise SystemExit")
    files, tags = {}, {}

    def publish(folder):
        files.clear()
        files.update({path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")})
        tags.update({name: hashlib.sha1(content).hexdigest() for name, content in files.items()})

    publish(folder)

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
        server.publish = publish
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
    assert identify("owner/tiny") == identity and load_encoder(identity).width == 4 and not hub.asked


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


@pytest.mark.parametrize("offline", ["0", "1"])
def test_a_cache_that_may_lack_the_settings_is_refused_without_the_hub(hub, tiny, monkeypatch, offline):
    from huggingface_hub import hf_hub_download

    hub.publish(tiny("first_token", {"1_Pooling/config.json": {"pooling_mode": "cls"}}))
    for file in "tokenizer.json", "onnx/model.onnx":
        hf_hub_download("owner/tiny", file, revision=COMMIT)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)  # as when the network is down
    monkeypatch.setenv("LITHIER_OFFLINE", offline)
    with pytest.raises(LithierError, match="may hold only part of the encoder owner/tiny"):
        identify(f"owner/tiny@{COMMIT}")


def test_a_models_checksum_vouches_for_a_cache_without_the_hub(hub, tmp_path, monkeypatch):
    identity = identify("owner/tiny")
    shutil.rmtree(next((tmp_path / "hub").glob("*/trees")))
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    assert folder_of(identity).name == COMMIT


@pytest.fixture
def split(tiny):
    """An encoder whose weights are in a file that is not named after the graph."""
    import onnx

    graph = tiny("split") / "onnx/model.onnx"
    model = onnx.load(graph)
    table = model.graph.initializer[0]
    table.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(table), table.name))
    onnx.save(model, str(graph), save_as_external_data=True, location="weights[1].bin", size_threshold=0)
    return graph.parents[1]


def test_weights_under_any_name_are_downloaded(hub, split, tmp_path):
    hub.publish(split)
    identity = identify("owner/tiny")
    assert "onnx/weights[1].bin" in hub.asked and identity.checksum == identify(split).checksum
    shutil.rmtree(tmp_path / "hub")
    assert load_encoder(identity).encode(["cook"], 1).tolist() == [[0, 1, 0, 0]]


def test_weights_under_any_name_are_in_the_checksum(split):
    identity, weights = identify(split), split / "onnx/weights[1].bin"
    weights.write_bytes(np.frombuffer(weights.read_bytes(), np.float32)[::-1].tobytes())
    with pytest.raises(LithierError, match="has changed since training"):
        folder_of(identity)
    weights.unlink()
    with pytest.raises(LithierError, match=r"lacks 'onnx/weights\[1\]\.bin'"):
        identify(split)


def test_a_stored_checksum_that_left_the_weights_out_still_matches(split):
    stored = checksum([split / "tokenizer.json", split / "onnx/model.onnx"])
    assert folder_of(identify(split)._replace(checksum=stored)) == split


def test_weights_load_from_the_hub_clients_shared_blob_folders(split, tmp_path):
    for number, path in enumerate(sorted((split / "onnx").iterdir())):
        (blob := tmp_path / "blobs" / f"{number:02}" / "hash").parent.mkdir(parents=True)
        path.symlink_to(path.rename(blob))
    assert load_encoder(identify(split)).encode(["cook"], 1).tolist() == [[0, 1, 0, 0]]


def test_a_repository_with_another_graph_has_it_named(hub, tiny):
    folder = tiny("quantised")
    (folder / "onnx/model.onnx").rename(folder / "onnx/model_quantized.onnx")
    hub.publish(folder)
    with pytest.raises(LithierError, match=r"Add one of 'onnx/model_quantized\.onnx' to its name"):
        identify("owner/tiny")
    assert load_encoder(identify("owner/tiny/onnx/model_quantized.onnx")).width == 4


def test_offline_asks_nothing(hub, monkeypatch):
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    with pytest.raises(LithierError, match=r"LITHIER_OFFLINE forbids downloads\. Unset it"):
        identify("owner/tiny")
    assert not hub.asked


def test_a_failed_download_is_one_message_and_is_taken_up_again(hub):
    with pytest.raises(LithierError, match=r"owner/other is not a folder, and could not be downloaded.*404"):
        identify("owner/other")
    hub.lost = "tokenizer.json"
    with pytest.raises(LithierError, match="could not be downloaded"):
        identify("owner/tiny")
    hub.lost = None
    assert load_encoder(identify("owner/tiny")).width == 4


def test_a_folder_says_what_it_lacks(tiny, tmp_path):
    folder = tiny()
    small = (folder / "onnx/model.onnx").rename(folder / "onnx/small.onnx")
    with pytest.raises(LithierError, match=r"Add one of 'onnx.small\.onnx' to its name"):
        identify(folder)
    assert identify(small)[:3] == (str(folder), None, "onnx/small.onnx")
    (folder / "tokenizer.json").unlink()
    with pytest.raises(LithierError, match=r"has no tokenizer\.json"):
        identify(small)
    with pytest.raises(LithierError, match="is neither a folder nor a name"):
        identify(tmp_path / "absent")


def test_the_missing_extra_is_named_before_the_data_is_read(lithier, write, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    result = lithier("train", write("empty.csv", ""), "--model", tmp_path / "m", "--embeddings", "owner/tiny")
    assert result.exit_code == 1 and "`embeddings` extra" in result.stderr
