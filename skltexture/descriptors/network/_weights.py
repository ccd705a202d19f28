"""Finding a network's weights: in a folder, in the hub's cache, or else on the hub."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from ..._running.workers import thread_limit
from ._model import Network, torch_threads

_SOURCES = ("hf-hub:", "hf_hub:", "local-dir:")  # timm's own prefixes.

_loading = threading.Lock()


def load_network(model: str | os.PathLike[str], revision: str | None = None) -> Network:
    """Return a network by its timm name or its folder. It is loaded once in each process.

    ``revision`` is an earlier `Network.revision`, which is taken again if it can be had.
    """
    try:
        import timm
    except ImportError as error:
        raise ImportError(
            "A network needs timm and torch. Install skltexture with its network extra. In a "
            'clone: pip install ".[network]"'
        ) from error
    folder = Path(model).expanduser()
    with _loading:
        if folder.is_dir():
            stamps = tuple(file.stat().st_mtime_ns for file in sorted(folder.iterdir()))
            return _load(f"local-dir:{folder.absolute()}", None, stamps)
        if isinstance(model, str) and (model.startswith(_SOURCES) or timm.is_model(model)):
            return _load(model, _find_revision(model, revision), ())
    raise ValueError(
        f"The network {str(model)!r} is neither a folder nor one of timm.list_pretrained(). If a "
        "fitted model's weights have moved, pass their folder to set_params(network=...) or "
        "--network, or set it as the model of a NetworkFeatures."
    )


@functools.cache
def _find_revision(name: str, earlier: str | None) -> str | None:
    """Return "repository@commit" for a model on the hub, and None for any other."""
    import timm

    with _explaining_failure(name):
        source, address = timm.models.parse_model_name(name)
        if source != "hf-hub":
            address = getattr(timm.get_pretrained_cfg(name), "hf_hub_id", "")
        if not address:
            return None
        if earlier and earlier.partition("@")[0] == address.partition("@")[0]:
            with contextlib.suppress(Exception):  # Another commit may hold the same weights.
                return _pinned(earlier)
        return _pinned(address)


def _pinned(address: str) -> str:
    """Add the commit, from the cache if possible. A cached commit is opened with no request."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository, _, wanted = address.partition("@")
    wanted = wanted or "main"
    for name in "model.safetensors", "config.json":
        if isinstance(file := try_to_load_from_cache(repository, name, revision=wanted), str):
            break
    else:
        file = hf_hub_download(repository, "config.json", revision=wanted)
    return f"{repository}@{Path(file).parent.name}"


@functools.lru_cache(maxsize=2)
def _load(name: str, revision: str | None, stamps: tuple[int, ...]) -> Network:
    import timm

    overlay = {"hf_hub_id": revision} if revision else None
    source = f"hf-hub:{revision}" if revision and ":" in name else name
    create = functools.partial(timm.create_model, source, pretrained_cfg_overlay=overlay)
    with thread_limit(1), torch_threads():  # A fit loads it before its n_jobs applies.
        with _explaining_failure(name):
            try:
                module = create(pretrained=True, dynamic_img_size=True)
            except TypeError:  # Only vision transformers have that option.
                module = create(pretrained=True)
        return Network(module.eval(), revision)


@contextlib.contextmanager
def _explaining_failure(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client and timm raise errors of many types.
        raise OSError(
            f"The network {name} could not be loaded: {error}\nWithout the internet, copy "
            "config.json and model.safetensors from the model's page on huggingface.co into a "
            "folder, and pass that folder as the model, or as a fitted estimator's network."
        ) from error
