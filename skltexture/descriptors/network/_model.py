"""Loading a pretrained network through timm, and running it. No other file imports either."""

import functools
import hashlib
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np

TILE_SIDE = 224  # What most networks were trained on.

# A standardised image gets about a photograph's brightness and contrast, as shares of white.
_BRIGHTNESS = 0.45
_CONTRAST = 0.18

_loading = threading.Lock()


def load_network(model: str | os.PathLike[str]) -> "Network":
    """Return a network by its timm name or its folder. It is loaded once in each process."""
    folder = Path(model).expanduser()
    with _loading:
        if folder.is_dir():
            stamps = tuple(file.stat().st_mtime_ns for file in sorted(folder.iterdir()))
            return _load(f"local-dir:{folder.absolute()}", stamps)
        if not isinstance(model, str):
            raise ValueError(f"model is the path {folder}, but there is no such folder.")
        return _load(model, ())


@functools.lru_cache(maxsize=2)
def _load(name: str, stamps: tuple[int, ...]) -> "Network":
    try:
        import timm
    except ImportError as error:
        raise ImportError(
            "A network needs timm and torch. Install skltexture with its network extra. In a "
            'clone: pip install ".[network]"'
        ) from error
    if ":" not in name and not timm.is_model(name):
        raise ValueError(
            f"model must be a folder of weights or one of timm.list_pretrained(), got {name!r}."
        )
    try:
        try:
            module = timm.create_model(name, pretrained=True, dynamic_img_size=True)
        except TypeError:  # Only vision transformers have that option.
            module = timm.create_model(name, pretrained=True)
    except Exception as error:  # The hub's client and timm raise errors of many types.
        raise OSError(
            f"The network {name} could not be loaded: {error}\nWithout the internet, copy "
            "config.json and model.safetensors from the model's page on huggingface.co into a "
            "folder, and pass that folder as the model."
        ) from error
    return Network(module.eval())


class Network:
    """A network, and three of its layers: from the middle, three quarters and the end.

    Attributes
    ----------
    checksum : str
        Of the weights.
    fixed_side : int or None
        The side of its input, if it takes no other.
    depths, steps : list of int
        Each layer's number of channels, and the pixels between its samples.
    unit : int
        The sides of an input are multiples of this.
    is_centered : bool
        Whether a sample lies in the middle of its step, and not on its first pixel.
    """

    def __init__(self, module: Any) -> None:
        import torch

        self.module = module
        config = module.pretrained_cfg
        digest = hashlib.sha256()
        for weights in module.state_dict().values():
            digest.update(weights.numpy().tobytes())
        self.checksum = digest.hexdigest()
        is_fixed = config.get("fixed_input_size") and not getattr(module, "dynamic_img_size", False)
        self.fixed_side = config["input_size"][-1] if is_fixed else None
        self._mean = torch.tensor(config["mean"])[:, None, None]
        self._deviation = torch.tensor(config["std"])[:, None, None]

        count = len(module.feature_info) if hasattr(module, "forward_intermediates") else 1
        # A transformer has many layers of one size, and a convolutional network a few stages.
        ends = (count // 2, count * 3 // 4, count) if count > 6 else range(count - 2, count + 1)
        self._layers = [end - 1 for end in ends if end > 0]
        patch = getattr(getattr(module, "patch_embed", None), "patch_size", [1])[0]
        side = self.fixed_side or TILE_SIDE // patch * patch
        embedding, layers = self._run(torch.zeros(3, side, side))
        self.embedding_depth = len(embedding)
        self.depths = [len(layer) for layer in layers]
        self.steps = [round(side / layer.shape[2]) for layer in layers]
        self.unit = max(self.steps)
        first = next((one for one in module.modules() if isinstance(one, torch.nn.Conv2d)), None)
        self.is_centered = first is None or first.padding == (0, 0)

    def describe(
        self, standard: np.ndarray, shape: tuple[int, ...]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the embedding and the layers ``(d, h, w)`` of standardised channels ``(C, H, W)``.

        They are first resized to ``shape``, whose sides are multiples of `unit`.
        """
        import torch

        pixels = torch.from_numpy(np.ascontiguousarray(standard))
        if pixels.shape[1:] != shape:
            pixels = torch.nn.functional.interpolate(
                pixels[None], shape, mode="bicubic", antialias=True
            )[0]
        if self.fixed_side:
            margins = [(0, 0), *((0, self.fixed_side - side) for side in shape)]
            pixels = torch.from_numpy(np.pad(pixels.numpy(), margins, "symmetric"))
        embedding, layers = self._run((_BRIGHTNESS + _CONTRAST * pixels).expand(3, -1, -1))
        return embedding, [
            layer[:, : shape[0] // step, : shape[1] // step]
            for layer, step in zip(layers, self.steps, strict=True)
        ]

    def _run(self, colors: Any) -> tuple[np.ndarray, list[np.ndarray]]:
        import torch

        batch = ((colors - self._mean) / self._deviation)[None]
        with torch.inference_mode():
            if len(self._layers) > 1:
                last, layers = self.module.forward_intermediates(batch, self._layers, norm=True)
            else:
                last = self.module.forward_features(batch)
                layers = [last]
            embedding = self.module.forward_head(last, pre_logits=True)
        return embedding.numpy().ravel(), [layer[0].numpy() for layer in layers]
