"""Loaders, against a server on loopback."""

import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from scipy.spatial import cKDTree
from sklearn.decomposition import PCA

from sklearn_lvbo.datasets import _fashion, _oil_flow, fetch_fashion_mnist, fetch_oil_flow


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves small stand-ins for both data sets, and points the loaders at them."""
    served = tmp_path / "served"
    served.mkdir()
    tables = dict.fromkeys(_oil_flow._FILES, b"0 0 1\n0 1 0\n")
    images = bytes([0, 0, 8, 3, *[0] * 12, *[255] * 784])
    labels = bytes([0, 0, 8, 1, 0, 0, 0, 1, 7])
    arrays = {name: images if "images" in name else labels for name in _fashion._FILES}
    for name, content in tables.items():
        (served / name).write_bytes(content)
    for name, content in arrays.items():
        (served / f"{name}-ubyte.gz").write_bytes(gzip.compress(content))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SKLEARN_LVBO_DATA", str(tmp_path / "home"))
    monkeypatch.setattr(_fashion, "_DEBIAN_FOLDER", tmp_path / "debian")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    ) as server:
        for module, files in (_oil_flow, tables), (_fashion, arrays):
            sums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
            monkeypatch.setattr(module, "_FILES", sums)
            monkeypatch.setattr(module, "_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_download_then_reuse(server, tmp_path):
    assert fetch_oil_flow().target.tolist() == [2, 1]
    assert sorted(p.name for p in (tmp_path / "home/oil_flow").iterdir()) == sorted(
        _oil_flow._FILES
    )
    assert fetch_oil_flow(download_if_missing=False).test_data.shape == (2, 3)
    fashion = fetch_fashion_mnist(data_home=tmp_path / "other", dtype=np.float32)
    assert fashion.data.dtype == np.float32 and (fashion.data == 1).all()
    assert fashion.target_names[fashion.test_target].tolist() == ["Sneaker"]
    assert len(list((tmp_path / "other/fashion_mnist").iterdir())) == 4


def test_debians_copy_is_found(server, tmp_path):
    (tmp_path / "served").rename(tmp_path / "debian")
    assert fetch_fashion_mnist(download_if_missing=False).data.shape == (1, 784)


def test_a_bad_download_leaves_nothing(server, tmp_path):
    (tmp_path / "served/DataTrn.txt").write_text("0 0")
    with pytest.raises(OSError, match="wrong checksum"):
        fetch_oil_flow()
    assert not list((tmp_path / "home").rglob("*"))


def test_a_damaged_file_is_named(server, tmp_path):
    fetch_fashion_mnist()
    (tmp_path / "home/fashion_mnist/t10k-labels-idx1-ubyte.gz").write_bytes(b"\x1f\x8b")
    with pytest.raises(OSError, match=r"t10k-labels.*Delete it"):
        fetch_fashion_mnist()


def test_offline(server, tmp_path):
    (tmp_path / "served/DataTrn.txt").unlink()
    with pytest.raises(OSError, match=r"offline.*SKLEARN_LVBO_DATA"):
        fetch_oil_flow()
    with pytest.raises(OSError, match="download_if_missing"):
        fetch_oil_flow(download_if_missing=False)


def test_bundled_sample(fashion):
    assert fashion.data.shape == (5000, 784) and fashion.test_data.shape == (500, 784)
    assert (fashion.data.min(), fashion.data.max()) == (0, 1)
    assert fashion.target[:5].tolist() == [9, 0, 0, 3, 0]
    assert fashion.test_target[:5].tolist() == [9, 2, 1, 1, 6]


def test_oil_flow_is_the_published_set(oil):
    Z = PCA(2).fit_transform(oil.data)
    assert (oil.target[cKDTree(Z).query(Z, k=2)[1][:, 1]] != oil.target).sum() == 162
