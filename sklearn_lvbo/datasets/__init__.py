"""Data sets, and a reader for your own pictures."""

from ._fashion import fetch_fashion_mnist, load_fashion_sample
from ._images import load_image
from ._oil_flow import fetch_oil_flow

__all__ = ["fetch_fashion_mnist", "fetch_oil_flow", "load_fashion_sample", "load_image"]
