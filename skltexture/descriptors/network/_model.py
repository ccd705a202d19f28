"""Measuring a timm network, and running it."""

import contextlib
import hashlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._running.workers import allowed_threads

TILE_SIDE = 224  # What most networks were trained on.

# A standardised image gets about a photograph's brightness and contrast, as shares of white.
_BRIGHTNESS = 0.45
_CONTRAST = 0.18

_counting = threading.Lock()
_own_threads: list[int] = []  # The user's setting, once for each block that is running.


@contextlib.contextmanager
def torch_threads() -> Iterator[None]:
    """Keep torch within ``n_jobs``, and give it back the user's own setting afterwards."""
    import torch

    # Threads share that setting, so only the first to enter can read it.
    with _counting:
        current = torch.get_num_threads()
        own = _own_threads[0] if _own_threads else current
        _own_threads.append(own)
    try:
        torch.set_num_threads(min(allowed_threads() or own, own))
        yield
    finally:
        with _counting:
            torch.set_num_threads(_own_threads.pop())


class Network:
    """A network, and three of its layers: from the middle, three quarters and the end.

    Attributes
    ----------
    checksum : str
        Of the weights.
    revision : str or None
        "repository@commit", if they came from the hub.
    probe : ndarray of shape (1 + n_layers, 8)
        Random projections of the embedding and of each layer, for a fixed input.
    fixed_side : int or None
        The side of its input, if it takes no other.
    depths, steps : list of int
        Each layer's number of channels, and the pixels between its samples.
    unit : int
        The sides of an input are multiples of this.
    is_centered : bool
        Whether a sample lies in the middle of its step, and not on its first pixel.
    """

    def __init__(self, module: Any, revision: str | None = None) -> None:
        import torch

        self.module = module
        self.revision = revision
        config = module.pretrained_cfg
        self.name = config.get("architecture", type(module).__name__)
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
        first = next((one for one in module.modules() if isinstance(one, torch.nn.Conv2d)), None)
        self.is_centered = first is None or first.padding == (0, 0)
        self._measure()
        self._take_probe()

    def map_layer(self) -> int:
        """Return which of the layers serves as maps."""
        if not self._covers_image:
            raise ValueError(
                f"The network {self.name} trims the borders of its layers, so its maps would be "
                "shifted. It can describe whole images. For maps, pass another network."
            )
        return len(self.depths) // 2

    def describe(
        self, standard: np.ndarray, shape: tuple[int, ...]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the embedding and the layers ``(d, h, w)`` of standardised channels ``(C, H, W)``.

        They are first resized to ``shape``.
        """
        import torch

        with torch_threads():
            pixels = torch.from_numpy(np.ascontiguousarray(standard))
            if pixels.shape[1:] != shape:
                pixels = torch.nn.functional.interpolate(
                    pixels[None], shape, mode="bicubic", antialias=True
                )[0]
            margins = [(0, 0), *((0, max(self._least_side - side, 0)) for side in shape)]
            pixels = torch.from_numpy(np.pad(pixels.numpy(), margins, "symmetric"))
            embedding, layers = self._run((_BRIGHTNESS + _CONTRAST * pixels).expand(3, -1, -1))
        return embedding, [
            layer[:, : shape[0] // step, : shape[1] // step]
            for layer, step in zip(layers, self.steps, strict=True)
        ]

    def _measure(self) -> None:
        """Find the layers' sizes and the smallest input, by trying."""
        import torch

        patch = np.ravel(getattr(getattr(self.module, "patch_embed", None), "patch_size", 1))[0]
        side = self.fixed_side or int(TILE_SIDE // patch * patch)
        self._normalizes = True
        try:
            embedding, layers = self._run(torch.zeros(3, side, side))
        except ValueError:  # Some, such as Hiera, cannot normalise their inner layers.
            self._normalizes = False
            embedding, layers = self._run(torch.zeros(3, side, side))
        if any(layer.ndim != 3 or layer.shape[1] != layer.shape[2] for layer in layers):
            raise self._refusal("its layers are no grids of channels")
        self.embedding_depth = len(embedding)
        self.depths = [len(layer) for layer in layers]
        self.steps = [round(side / layer.shape[2]) for layer in layers]
        self.unit = max(self.steps)
        self._least_side = side
        for least in range(self.fixed_side or self.unit, side, self.unit):
            with contextlib.suppress(ValueError):
                self._run(torch.zeros(3, least, least))
                self._least_side = least
                break

    def _take_probe(self) -> None:
        """Describe an oblong of noise. Stored models rely on every number here."""
        random = np.random.RandomState(0)  # Unlike a Generator's, its numbers never change.
        shape = 2 * self.unit, 3 * self.unit
        embedding, layers = self.describe(random.randn(3, 50, 70).astype(np.float32), shape)
        parts = [embedding, *layers]
        self.probe = np.array([random.randn(8, part.size) @ part.ravel() for part in parts])
        if not np.isfinite(self.probe).all():
            raise self._refusal("its features are not finite")
        middle = len(layers) // 2
        self._covers_image = layers[middle].shape[1:] == tuple(
            side // self.steps[middle] for side in shape
        )

    def _run(self, colors: Any) -> tuple[np.ndarray, list[np.ndarray]]:
        import torch

        try:
            batch = ((colors - self._mean) / self._deviation)[None]
            with torch.inference_mode():
                if len(self._layers) > 1:
                    last, layers = self.module.forward_intermediates(
                        batch, indices=self._layers, norm=self._normalizes
                    )
                else:
                    last = self.module.forward_features(batch)
                    layers = [last]
                embedding = self.module.forward_head(last, pre_logits=True)
            return embedding.numpy().ravel(), [layer[0].numpy() for layer in layers]
        except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError) as error:
            raise self._refusal(f"an input of {list(colors.shape)} gives {error!r}") from error

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(f"The network {self.name} cannot be used: {reason}. Pass another one.")
