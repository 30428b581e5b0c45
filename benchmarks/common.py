"""Measurements and tables that the benchmarks share."""

import platform
import subprocess
import sys
import time
from importlib.metadata import version

import numpy as np
from joblib import cpu_count
from scipy.spatial import cKDTree
from scipy.stats import binomtest


def header(*packages):
    names = ("numpy", "scipy", "scikit-learn", *packages)
    versions = ", ".join(f"{name} {version(name)}" for name in names)
    print(f"Python {platform.python_version()}, {cpu_count()} cores, {versions}\n", flush=True)


def row(*cells):
    """Print one line of a table."""
    text = [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(" | ".join([text[0].ljust(38), *(cell.rjust(10) for cell in text[1:])]), flush=True)


def timed(function, *args, **kwargs):
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - start, result


def median_time(function, repeats=5):
    return float(np.median([timed(function)[0] for _ in range(repeats)]))


def peak_megabytes(code):
    """The peak resident memory of a fresh interpreter that runs the code (Linux)."""
    probe = "\nprint([x.split()[1] for x in open('/proc/self/status') if 'VmHWM' in x][0])"
    output = subprocess.run([sys.executable, "-c", code + probe], capture_output=True, check=True)
    return int(output.stdout.split()[-1]) * 1024 / 1e6


def neighbour_mistakes(Z, labels, Z_test, test_labels):
    """Whether each test point's nearest training point has another label."""
    return labels[cKDTree(Z).query(Z_test)[1]] != test_labels


def leave_one_out_errors(Z, labels):
    nearest = cKDTree(Z).query(Z, k=2)[1]
    other = np.where(nearest[:, 0] == np.arange(len(Z)), nearest[:, 1], nearest[:, 0])
    return int((labels[other] != labels).sum())


def quality(model, data):
    """The test rows' nearest-neighbour error in percent, and their mean round trip."""
    Z = model.transform(data.test_data)
    mistakes = neighbour_mistakes(model.embedding_, data.target, Z, data.test_target)
    distances = np.linalg.norm(model.inverse_transform(Z) - data.test_data, axis=1)
    return 100 * float(mistakes.mean()), float(distances.mean())


def rate(successes):
    """A percentage with its 95% Wilson interval."""
    low, high = binomtest(int(np.sum(successes)), len(successes)).proportion_ci(method="wilson")
    return f"{100 * np.mean(successes):.0f} ({100 * low:.0f}-{100 * high:.0f})"


def compiled_umap(X):
    """A UMAP whose code is compiled already. Under 4,096 rows it would compile another path."""
    import umap

    umap.UMAP().fit(X[:5000])
    return umap.UMAP()


def umap_seconds(X):
    return timed(compiled_umap(X).fit, X)[0]
