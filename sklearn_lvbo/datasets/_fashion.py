"""Fashion-MNIST (Xiao, Rasul and Vollgraf 2017; Zalando SE, MIT licence)."""

import os
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils import Bunch

from .._core import Array
from ._download import data_folder, fetch_file

_URL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion"
_DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
_FILES = {
    "train-images-idx3": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "train-labels-idx1": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "t10k-images-idx3": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "t10k-labels-idx1": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
}
_NAMES = "T-shirt,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot"


def _bunch(parts: list[Array], dtype: DTypeLike) -> Bunch:
    data, target, test_data, test_target = parts
    return Bunch(
        data=np.divide(data.reshape(-1, 784), 255, dtype=dtype),
        target=target.astype(np.int64),
        test_data=np.divide(test_data.reshape(-1, 784), 255, dtype=dtype),
        test_target=test_target.astype(np.int64),
        target_names=np.array(_NAMES.split(",")),
    )


def load_fashion_sample() -> Bunch:
    """Load the first 5,000 training and 500 test images of Fashion-MNIST, without a network.

    The images and labels are by Xiao, Rasul and Vollgraf (2017), under Zalando SE's MIT licence.

    Returns
    -------
    Bunch
        ``data`` (5000, 784) and ``test_data`` (500, 784) hold 28 x 28 images, light on black,
        with pixels in [0, 1]. ``target`` and ``test_target`` index ``target_names``.

    Examples
    --------
    >>> from sklearn_lvbo.datasets import load_fashion_sample
    >>> load_fashion_sample().data.shape
    (5000, 784)
    """
    resource = files(__package__) / "data" / "fashion_sample.npz"
    with resource.open("rb") as file, np.load(file) as stored:
        keys = ("data", "target", "test_data", "test_target")
        return _bunch([stored[key] for key in keys], np.float64)


def fetch_fashion_mnist(
    *,
    data_home: str | os.PathLike[str] | None = None,
    download_if_missing: bool = True,
    dtype: DTypeLike = np.float64,
) -> Bunch:
    """Load all 60,000 training and 10,000 test images of Fashion-MNIST.

    Debian's package ``dataset-fashion-mnist`` is used where it is installed.

    Parameters
    ----------
    data_home : path, optional
        Files go in its folder ``fashion_mnist``. The default is the environment variable
        ``SKLEARN_LVBO_DATA``, or else ``~/sklearn_lvbo_data``.
    download_if_missing : bool, default=True
        If False, a missing file raises ``OSError``.
    dtype : floating dtype, default=numpy.float64
        The type of the pixels.

    Returns
    -------
    Bunch
        The fields of :func:`load_fashion_sample`.
    """
    folders = [data_folder(data_home, "fashion_mnist"), _DEBIAN_FOLDER]
    parts = []
    for name, sha256 in _FILES.items():
        content = fetch_file(f"{name}-ubyte.gz", sha256, folders, _URL, download_if_missing)
        # An IDX header is four bytes, the last of them the rank, then four for each axis.
        parts.append(np.frombuffer(content, np.uint8, offset=4 + 4 * content[3]))
    return _bunch(parts, dtype)
