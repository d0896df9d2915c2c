"""Models by name, from a stand-in for the Hub that each test serves on the loopback address."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from safetensors.numpy import load_file, save_file

NAME = "joiner/tiny"


class Hub:
    def __init__(self, folder):
        self.folder = folder
        self.downloads = downloads = []
        self.is_mirror = False  # which sends no error codes
        self.refused = set()
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def do_HEAD(self):
                repository, _, rest = self.path.partition("/resolve/")
                path = folder / rest.partition("/")[2]
                if path.name in hub.refused:
                    self.send_error(403)
                    return
                found = repository == f"/{NAME}" and path.is_file()
                content = path.read_bytes() if found else b""
                self.send_response(200 if found else 404)
                if not found and not hub.is_mirror:
                    missing = "Entry" if repository == f"/{NAME}" else "Repo"
                    self.send_header("X-Error-Code", f"{missing}NotFound")
                self.send_header("X-Repo-Commit", "1" * 40)
                self.send_header("ETag", hashlib.sha256(content).hexdigest())
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                if found and self.command == "GET":
                    downloads.append(path.name)
                    self.wfile.write(content)

            def do_GET(self):
                self.do_HEAD()

            def log_message(self, *arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server.server_port}",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }

    def stop(self):
        self.server.shutdown()
        self.server.server_close()


@pytest.fixture
def hub(write_model, tmp_path):
    hub = Hub(write_model(tmp_path / "published", script="fetched"))
    (hub.folder / "pytorch_model.bin").write_bytes(b"never needed")
    thread = threading.Thread(target=hub.server.serve_forever, args=[0.01])
    thread.start()
    yield hub
    hub.stop()
    thread.join()


@pytest.fixture
def generate(cli):
    return lambda name=NAME, **options: cli(
        "generate", "--device", "cpu", "--model", name, "x", **options
    )


def test_only_the_needed_files_are_downloaded_and_only_once(generate, hub):
    for env in (hub.env, hub.env, {"HF_HUB_OFFLINE": "1"}):
        assert generate(env=env).stdout == "fetched\n"
    hub.stop()
    assert generate(env=hub.env).stdout == "fetched\n"
    assert sorted(hub.downloads) == ["config.json", "model.safetensors", "tokenizer.json"]


def test_a_mirror_and_a_partial_cache_serve_too(generate, hub):
    hub.is_mirror = True
    assert "assuming" not in generate(env=hub.env).stderr
    offline = generate()
    assert offline.stdout == "fetched\n"
    assert f"assuming {NAME} has no chat_template.jinja" in offline.stderr


def test_the_shards_are_those_of_the_index(generate, hub):
    weights = load_file(hub.folder / "model.safetensors")
    (hub.folder / "model.safetensors").rename(hub.folder / "consolidated.safetensors")
    shard_of = {name: f"part-{index % 2}.safetensors" for index, name in enumerate(weights)}
    for shard in set(shard_of.values()):
        save_file({n: weights[n] for n in weights if shard_of[n] == shard}, hub.folder / shard)
    (hub.folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))

    # The first try is cut short, and the second must finish it.
    hub.refused.add("part-1.safetensors")
    assert "part-1.safetensors" in generate(env=hub.env, status=1).stderr
    hub.refused.clear()
    assert generate(env=hub.env).stdout == "fetched\n"
    assert "consolidated.safetensors" not in hub.downloads


def test_a_model_that_cannot_run_is_refused_before_its_weights_arrive(generate, hub):
    (hub.folder / "config.json").write_text('{"model_type": "mamba"}')
    assert "mamba" in generate(env=hub.env, status=1).stderr
    assert "model.safetensors" not in hub.downloads


def test_a_model_without_safetensors_is_explained(generate, hub):
    (hub.folder / "model.safetensors").unlink()
    assert "only safetensors are read" in generate(env=hub.env, status=1).stderr


@pytest.mark.parametrize("name", ["joiner/absent", "not a/valid/name"])
def test_an_unknown_name_is_explained(generate, hub, name):
    assert "neither a folder nor a model" in generate(name, env=hub.env, status=1).stderr


def test_a_model_that_is_not_cached_is_explained_offline(generate):
    assert "is not in the cache" in generate(status=1).stderr
