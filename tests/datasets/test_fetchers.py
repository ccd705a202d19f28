import functools
import hashlib
import http.server
import shutil
import threading
from pathlib import Path

import pooch
import pytest
from PIL import Image

from skltexture.datasets import _fetchers, fetch_curet, fetch_kth_tips2

LAYOUTS = {
    "kth_tips2a": ["cork/sample_a/1.png", "wool/sample_a/1.png", "wool/sample_b/1.png"],
    "kth_tips2b": ["linen/sample_a/1.png"],
    "curet": ["sample01/01-002.png", "sample02/02-002.png"],
}


@pytest.fixture(autouse=True)
def requests(tmp_path, monkeypatch, gravel):
    """Point every fetcher at small archives on a local server, and list what is asked of it."""
    seen = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            seen.append(self.path)

    served = tmp_path / "served"
    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=served))
    archives = {}
    for key, real in _fetchers._ARCHIVES.items():
        for name in LAYOUTS[key]:
            (served / real.folder / name).parent.mkdir(parents=True)
            Image.fromarray(gravel).save(served / real.folder / name)
        name, algorithm = Path(real.url.rpartition("/")[2]), real.checksum.partition(":")[0]
        shutil.make_archive(str(served / name.stem), name.suffix[1:], served, real.folder)
        digest = hashlib.new(algorithm, (served / name).read_bytes()).hexdigest()
        archives[key] = real._replace(
            url=f"http://127.0.0.1:{server.server_port}/{name}",
            checksum=f"{algorithm}:{digest}",
        )
    monkeypatch.setattr(_fetchers, "_ARCHIVES", archives)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SKLTEXTURE_DATA", str(tmp_path / "home"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield seen
    server.shutdown()
    server.server_close()


def test_each_set_is_downloaded_once(requests, tmp_path):
    for _ in range(2):
        assert list(fetch_kth_tips2().groups) == ["cork/sample_a", "wool/sample_a", "wool/sample_b"]
        assert list(fetch_kth_tips2("b").target_names) == ["linen"]
        images, target = fetch_curet(data_home=tmp_path / "other", return_X_y=True)
        assert list(target) == [0, 1] and Path(images[0]).is_relative_to(tmp_path / "other")
    assert len(requests) == 3


def test_a_wrong_checksum_leaves_nothing_to_load(tmp_path):
    (tmp_path / "served" / "curetgrey.zip").write_bytes(b"something else")
    with pytest.raises(ValueError, match="hash"):
        fetch_curet()
    assert not list((tmp_path / "home").glob("curetgrey*[!k]"))


def test_an_archive_put_there_by_hand_is_checked_and_used(requests, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"curetgrey\.zip is not in"):
        fetch_curet(download_if_missing=False)
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "curetgrey.zip").write_bytes(b"something else")
    with pytest.raises(ValueError, match="checksum"):
        fetch_curet(download_if_missing=False)
    shutil.copy(tmp_path / "served" / "curetgrey.zip", tmp_path / "home")
    assert len(fetch_curet(download_if_missing=False).images) == 2
    assert not requests


def test_interrupted_unpacking_is_done_again(requests, monkeypatch):
    def unpack_half(self, *_):
        Path(self.extract_dir, "curetgrey", "sample01").mkdir(parents=True)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pooch.Unzip, "__call__", unpack_half)
        fetch_curet()
    assert len(fetch_curet().images) == 2
    assert len(requests) == 1
