"""Downloading the image model, from a stand-in for the hub."""

import hashlib
import io
import json
import urllib.request
from http.client import IncompleteRead

import numpy as np
import pytest
import safetensors.numpy

from oddsift import OddsiftError, image_model

PATCHES = {"embeddings.patch_embeddings.projection.weight": np.ones((384, 3, 14, 14), np.float32)}
FILES = {
    image_model.CONFIG: json.dumps({"model_type": "dinov2"}).encode(),
    image_model.WEIGHTS: safetensors.numpy.save(PATCHES),
}


def serve(monkeypatch, spoil):
    """Gives the addresses that are asked for."""
    asked = []

    def urlopen(address, timeout):
        asked.append(address)
        name = address.rpartition("/")[2]
        reply = io.BytesIO(spoil(FILES[name]) if name == image_model.WEIGHTS else FILES[name])
        reply.headers = {"content-length": len(FILES[name])}
        return reply

    monkeypatch.setattr(urllib.request, "urlopen", urlopen)
    monkeypatch.setattr(image_model, "SHA256", {name: hashlib.sha256(data).hexdigest() for name, data in FILES.items()})
    return asked


def hang_up(data):
    raise IncompleteRead(data[:10])


def test_the_pinned_revision_is_installed(monkeypatch):
    asked = serve(monkeypatch, bytes)
    assert (image_model.install() / image_model.WEIGHTS).read_bytes() == FILES[image_model.WEIGHTS]
    assert [address.split("/")[-2] for address in asked] == [image_model.REVISION] * 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda data: data[:5000], "broke off"), (hang_up, "broke off"), (lambda data: data[:-1] + b"!", "checksum")],
)
def test_a_partial_or_changed_download_installs_nothing(monkeypatch, spoil, cause):
    serve(monkeypatch, spoil)
    with pytest.raises(OddsiftError, match=cause):
        image_model.install()
    assert image_model.find_model_directory() is None
