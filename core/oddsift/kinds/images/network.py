"""Features from DINOv2-small (Oquab et al. 2024), kept on disk so that a second run is quick."""

import contextlib
import hashlib
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from oddsift.atomic import replace_atomically
from oddsift.errors import OddsiftError
from oddsift.folders import get_user_directory
from oddsift.image_model import WEIGHTS
from oddsift.kinds.images.pixels import convert_to_three_channels, resize_to_square
from oddsift.torch_library import load_torch

if TYPE_CHECKING:
    from torch import Tensor

SIDE = 224
PATCH_SIZE = 14
WIDTH = 384
HEAD_COUNT = 6
LAYER_COUNT = 12
MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], dtype=np.float32)
# Patch features are projected on this many fixed random directions, which keeps their distances at a third of the size.
PATCH_FEATURE_COUNT = 128
MAX_CACHED_IMAGE_COUNT = 20_000


class ImageNetwork:
    """The forward pass is spelled out here: importing transformers would take longer than a small directory does.

    Use it in a `with` block, from one thread for each core. `bfloat16` is for the matrix products, and is left to the
    processor unless given.
    """

    def __init__(self, directory: Path, bfloat16: bool | None = None) -> None:
        self._file = directory / WEIGHTS
        self._cache = get_user_directory("cache") / "image-features-1"
        self._bfloat16, self._load_lock = bfloat16, threading.Lock()
        self._weights: dict[str, Tensor] = {}
        self._torch_threads = 0  # as they were before the weights were loaded
        self._projection = np.linalg.qr(np.random.RandomState(0).normal(size=(WIDTH, PATCH_FEATURE_COUNT)))[0]

    def features(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For pixels from 0 to 1: the whole image's features, and each patch's."""
        image = (convert_to_three_channels(resize_to_square(pixels, SIDE)).clip(-0.5, 1.5) - MEAN) / STD
        path = self._cache / hashlib.sha256(image.tobytes()).hexdigest()[:32]
        with contextlib.suppress(OSError, SafetensorError):
            arrays = safetensors.numpy.load(path.read_bytes())
            return arrays["whole"], arrays["patches"]
        tokens = self.tokens(image)
        tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
        arrays = {"whole": tokens[0].copy(), "patches": (tokens[1:] @ self._projection).astype(np.float16)}
        # The cache only saves time, so a full or read-only disk is no reason to stop.
        with contextlib.suppress(OSError):
            self._cache.mkdir(parents=True, exist_ok=True)
            with replace_atomically(path) as temporary_path:
                temporary_path.write_bytes(safetensors.numpy.save(arrays))
        return arrays["whole"], arrays["patches"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._torch_threads:
            import torch

            torch.set_num_threads(self._torch_threads)
        with contextlib.suppress(OSError):
            for path in sorted(self._cache.iterdir(), key=lambda path: path.stat().st_mtime)[:-MAX_CACHED_IMAGE_COUNT]:
                path.unlink()

    def _load_weights(self) -> dict[str, Tensor]:
        load_torch()
        import torch
        from safetensors.torch import load_file

        try:
            weights = {name: tensor.float() for name, tensor in load_file(self._file).items()}
        except (OSError, SafetensorError) as error:
            raise OddsiftError("The installed image model is damaged. Install it again.") from error
        if _is_fast_in_bfloat16() if self._bfloat16 is None else self._bfloat16:
            products = (name for name in weights if ".attention." in name or ".mlp." in name)
            weights |= {name: weights[name].bfloat16() for name in products}
        position_embeddings = weights["embeddings.position_embeddings"][0]
        side = round((len(position_embeddings) - 1) ** 0.5)
        grid = position_embeddings[1:].T.reshape(1, WIDTH, side, side)
        grid = torch.nn.functional.interpolate(grid, size=SIDE // PATCH_SIZE, mode="bicubic")
        return weights | {"places": torch.cat([position_embeddings[:1], grid.reshape(WIDTH, -1).T])}

    def tokens(self, image: np.ndarray) -> np.ndarray:
        """(1 + patches, WIDTH) for a standardised (SIDE, SIDE, 3) image."""
        import torch
        from torch.nn import functional

        with self._load_lock:
            if not self._weights:
                self._weights, self._torch_threads = self._load_weights(), torch.get_num_threads()
            # One image on each core is quicker than each image on all cores, and far quicker on a busy machine.
            torch.set_num_threads(1)
        weights = self._weights

        def get_parameters(name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{name}.weight"], weights[f"{name}.bias"]

        def linear(tokens: Tensor, name: str) -> Tensor:
            weight, bias = get_parameters(name)
            return functional.linear(tokens.to(weight.dtype), weight, bias)

        def norm(tokens: Tensor, name: str) -> Tensor:
            return functional.layer_norm(tokens, (WIDTH,), *get_parameters(name), eps=1e-6)

        with torch.inference_mode():
            planes = torch.from_numpy(image).permute(2, 0, 1)
            patches = functional.conv2d(
                planes, *get_parameters("embeddings.patch_embeddings.projection"), stride=PATCH_SIZE
            )
            tokens = torch.cat([weights["embeddings.cls_token"][0], patches.flatten(1).T]) + weights["places"]
            for layer in (f"encoder.layer.{number}" for number in range(LAYER_COUNT)):
                normed = norm(tokens, f"{layer}.norm1")
                query, key, value = (
                    linear(normed, f"{layer}.attention.attention.{part}")
                    .view(-1, HEAD_COUNT, WIDTH // HEAD_COUNT)
                    .transpose(0, 1)
                    for part in ("query", "key", "value")
                )
                # Spelled out, since torch's fused attention gains nothing from bfloat16.
                attention = (query / (WIDTH // HEAD_COUNT) ** 0.5 @ key.transpose(1, 2)).softmax(dim=2)
                attended = (attention @ value).transpose(0, 1).reshape(-1, WIDTH)
                tokens = (
                    tokens
                    + linear(attended, f"{layer}.attention.output.dense") * weights[f"{layer}.layer_scale1.lambda1"]
                )
                hidden = functional.gelu(linear(norm(tokens, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
                tokens = tokens + linear(hidden, f"{layer}.mlp.fc2") * weights[f"{layer}.layer_scale2.lambda1"]
            return norm(tokens, "layernorm").numpy().copy()


def _is_fast_in_bfloat16() -> bool:
    """Processors without instructions for it emulate it, at many times the cost of single precision."""
    import torch

    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
