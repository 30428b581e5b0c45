"""Rebuild the bundled sample from Debian's package ``dataset-fashion-mnist``."""

from pathlib import Path

import numpy as np

from sklearn_lvbo.datasets import fetch_fashion_mnist

fashion = fetch_fashion_mnist(download_if_missing=False)
np.savez_compressed(
    Path(__file__).parents[1] / "sklearn_lvbo/datasets/data/fashion_sample.npz",
    data=np.rint(255 * fashion.data[:5000]).astype(np.uint8),
    target=fashion.target[:5000].astype(np.uint8),
    test_data=np.rint(255 * fashion.test_data[:500]).astype(np.uint8),
    test_target=fashion.test_target[:500].astype(np.uint8),
)
