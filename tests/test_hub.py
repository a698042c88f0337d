"""Models by `owner/repo`, through the real Hub client and a small Hub on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from comfy_host import PACK
from huggingface_hub import constants

import colorize_core as cc
from colorize_core.models import encoder
from colorize_core.models.hub import download

COMMIT = "c0" * 20
FILES = {
    f"/someone/encoder/resolve/{COMMIT}/model.safetensors": PACK / "LICENSE",
    f"/someone/private/resolve/{COMMIT}/model.safetensors": PACK / "LICENSE",
    "/someone/colours/resolve/main/model.safetensors": PACK / "weights" / "dinov2.safetensors",
    "/someone/colours/resolve/v1/model.safetensors": PACK / "weights" / "densenet.safetensors",
    "/someone/pickled/resolve/main/model.pt": PACK / "LICENSE",
    "/someone/other/resolve/main/model.safetensors": PACK / "LICENSE",
}


@pytest.fixture
def asked(dinov2, densenet, tmp_path, monkeypatch):
    """Serves FILES as the Hub does. Yields the paths requested."""
    paths = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            body = FILES[self.path].read_bytes() if self.path in FILES else b""
            token = self.headers.get("Authorization")
            if token:
                paths.append(token)
            is_refused = token == "Bearer stale" or ("private" in self.path and not token)
            self.send_response(401 if is_refused else 200 if body else 404)
            self.send_header("X-Repo-Commit", hashlib.sha1(self.path.encode()).hexdigest())
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    # An empty cache but for the encoders, which the fixtures have fetched.
    for cached in Path(constants.HF_HUB_CACHE).glob("models--timm--*"):
        (tmp_path / cached.name).symlink_to(cached)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever).start()
        yield paths
        server.shutdown()


def test_a_repository_and_its_revision_load_and_then_work_offline(
    asked, dinov2, densenet, small, monkeypatch
):
    assert cc.load_colorizer("someone/colours", "cpu").fingerprint == dinov2.fingerprint
    expected = cc.colorize(small, densenet)
    assert np.array_equal(
        cc.colorize(small, cc.load_colorizer("someone/colours@v1", "cpu")), expected
    )
    assert not [path for path in asked if "timm" in path]
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert cc.load_colorizer(hub="someone/colours@v1").fingerprint == densenet.fingerprint


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("someone/pickled", "Cannot download"),
        ("someone/other", "not a safetensors"),
        ("../../weights", "not a Hub"),
    ],
)
def test_only_a_colorizers_safetensors_are_loaded(name, message, asked):
    with pytest.raises(cc.WeightsError, match=message):
        cc.load_colorizer(hub=name)
    assert not [path for path in asked if path.endswith(".pt")]


@pytest.fixture
def log_in(asked, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
    return lambda token: monkeypatch.setenv("HF_TOKEN", token)


def test_a_stale_token_is_not_sent_for_an_encoder_and_is_named_where_it_matters(log_in, asked):
    log_in("stale")
    assert download("someone/encoder", "model.safetensors", COMMIT).is_file()
    assert "Bearer stale" not in asked
    assert download("someone/other", "model.safetensors", None).is_file()
    with pytest.raises(cc.WeightsError, match=r"HTTP 401.*token") as refusal:
        download("someone/private", "model.safetensors", COMMIT)
    assert "internet" not in str(refusal.value) and "stale" not in str(refusal.value)
    log_in("fresh")
    assert download("someone/private", "model.safetensors", COMMIT).is_file()


def test_offline_and_damaged_get_advice_that_suits_a_cache_of_shared_blobs(
    asked, tmp_path, monkeypatch
):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(cc.WeightsError, match=f"Offline.*the whole of {tmp_path}"):
        download("someone/encoder", "model.safetensors", COMMIT)
    monkeypatch.setattr(encoder, "download", lambda *_: PACK / "LICENSE")
    with pytest.raises(cc.WeightsError, match=r"hf download timm/\S+ .* --force-download"):
        cc.load_colorizer("densenet", "cpu")
