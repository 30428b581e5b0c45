"""The command line's training images and model file."""

import os
import pickle
import tempfile
from math import isqrt
from pathlib import Path

import numpy as np
from PIL import Image

from .._core import Array
from .._search.optimizer import LatentBayesOptimizer
from ..datasets import load_image


def load_training_images(path: Path, size: int, crop: bool) -> Array:
    """A stack of grey images, from a folder of pictures or a ``.npy`` file."""
    if path.is_dir():
        readable = {
            end for end, kind in Image.registered_extensions().items() if kind in Image.OPEN
        }
        names = [
            name
            for name in sorted(path.rglob("*"))
            if name.suffix.lower() in readable and name.is_file() and not name.name.startswith(".")
        ]
        if len(names) < 2:
            raise ValueError(f"{path} holds {len(names)} images, and training needs at least 2.")
        return np.array([load_image(name, (size, size), crop=crop) for name in names])
    try:
        images = np.load(path, allow_pickle=False)
    except (ValueError, EOFError):
        images = None
    if not isinstance(images, np.ndarray):
        raise ValueError(f"{path} is neither a folder of images nor a .npy file of numbers.")
    if images.ndim == 4 and images.shape[3] == 1:
        images = images[..., 0]
    if images.ndim == 2 and isqrt(images.shape[1]) ** 2 == images.shape[1]:
        images = images.reshape(len(images), isqrt(images.shape[1]), -1)
    if images.ndim != 3:
        raise ValueError(
            f"{path} has shape {images.shape}. Save grey images as (n, height, width)."
        )
    return images


def load_model(path: Path) -> LatentBayesOptimizer:
    """A fitted optimizer of images."""
    content = path.read_bytes()
    try:
        model = pickle.loads(content)
    except Exception as error:
        raise ValueError(f"{path} could not be read as a model ({error}).") from error
    if not isinstance(model, LatentBayesOptimizer) or not hasattr(model, "reducer_"):
        raise ValueError(f"{path} does not hold a fitted LatentBayesOptimizer.")
    return model


def image_shape(model: LatentBayesOptimizer) -> tuple[int, int]:
    """The height and width of the model's samples. Flat ones must be square."""
    shape, side = model.sample_shape_, isqrt(model.n_features_in_)
    if len(shape) != 2 and shape != (side**2,):
        raise ValueError(f"The model's samples have shape {shape}, and are not grey images.")
    return (shape[0], shape[1]) if len(shape) == 2 else (side, side)


def _highest(model: LatentBayesOptimizer) -> Array:
    return model.__lvbo_space__().summary["high"]


def white_level(model: LatentBayesOptimizer) -> float:
    """The value of white in the training images: a usual one, or else the largest seen."""
    top = float(np.nanmax(_highest(model)))
    return next((white for white in (1.0, 255.0, 65535.0) if white / 4 < top <= white), top)


def was_fitted_on(model: LatentBayesOptimizer, X: Array) -> bool:
    """Whether a model, perhaps from a file, has these rows' count and column ranges."""
    return len(model.embedding_) == len(X) and np.array_equal(_highest(model), X.max(axis=0))


def save_model(model: LatentBayesOptimizer, path: Path) -> None:
    """Write the whole file or none of it."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, "model").write_bytes(pickle.dumps(model))
        os.replace(Path(scratch, "model"), path)
