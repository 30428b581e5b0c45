"""Shortest paths under a Riemannian metric."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from .. import Array
from .linalg import row_dots
from .optimize import Parameters, minimize_scaled

Metric = Callable[[Array], Array]


def _squared_lengths(G: Array, steps: Array) -> Array:
    return np.maximum(np.einsum("...i,...ij,...j->...", steps, G, steps), 0)


def path_length(metric: Metric, path: Array) -> float:
    """The length of a polygonal path, by Gauss-Legendre quadrature on each segment."""
    nodes, weights = np.polynomial.legendre.leggauss(4)
    steps = np.diff(path, axis=0)
    points = path[:-1] + (nodes[:, None, None] + 1) / 2 * steps
    G = metric(points.reshape(-1, path.shape[1])).reshape(*points.shape, -1)
    return float(weights @ np.sqrt(_squared_lengths(G, steps)).sum(axis=1) / 2)


def path_energy(metric: Metric, path: Array, h: float) -> tuple[float, Array]:
    """The discrete energy and its gradient, differencing the metric with step h."""
    q = path.shape[1]
    steps = np.diff(path, axis=0)
    offsets = h * np.vstack([np.zeros(q), np.eye(q), -np.eye(q)])
    points = (path[:-1] + steps / 2) + offsets[:, None, :]
    G = metric(points.reshape(-1, q)).reshape(*points.shape, q)
    energies = _squared_lengths(G, steps)
    d_middle = (energies[1 : q + 1] - energies[q + 1 :]).T / (2 * h)
    d_step = 2 * row_dots(G[0], steps[:, None, :])
    gradient = np.zeros_like(path)
    gradient[:-1] += d_middle / 2 - d_step
    gradient[1:] += d_middle / 2 + d_step
    return float(energies[0].sum()), gradient


def _relax(metric: Metric, path: Array, unit: float, max_iter: int) -> Array:
    inner, span = len(path) - 2, float(np.linalg.norm(path[-1] - path[0]))
    # The energy's Hessian is near a Laplacian, so bends are expressed in its whitened basis.
    laplacian = 2 * np.eye(inner) - np.eye(inner, k=1) - np.eye(inner, k=-1)
    basis = solve_triangular(cholesky(laplacian), np.eye(inner))
    basis = np.pad(basis, ((1, 1), (0, 0))) * span / np.sqrt(len(path))

    def objective(parameters: Parameters) -> tuple[float, Parameters]:
        energy, gradient = path_energy(metric, path + basis @ parameters["bend"], 1e-4 * span)
        return energy / unit, {"bend": basis.T @ gradient / unit}

    start = {"bend": np.zeros((inner, path.shape[1]))}
    found = minimize_scaled(objective, start, {"bend": 0.3}, max_iter=max_iter, tol=1e-8)
    return path + basis @ found["bend"]


def shortest_path(
    metric: Metric, start: Array, end: Array, n_points: int, max_iter: int
) -> tuple[Array, float]:
    """Minimise the energy, whose Euler-Lagrange equation is Siddique (2018), eq. 42."""
    line = np.linspace(start, end, n_points)
    paths, straight = [line], path_length(metric, line)
    if n_points > 2 and straight > 0:
        # A straight line over a hill is a stationary point, so start from either side too.
        chord = end - start
        aside = np.eye(len(chord))[np.abs(chord).argmin()] * np.linalg.norm(chord)
        aside -= chord * (aside @ chord) / (chord @ chord)
        arc = np.sin(np.linspace(0, np.pi, n_points))[:, None] * aside
        arc[-1] = 0
        unit = straight**2 / n_points
        paths += [_relax(metric, line + bend * arc, unit, max_iter) for bend in (0, 0.3, -0.3)]
    lengths = [path_length(metric, path) for path in paths]
    return paths[int(np.argmin(lengths))], min(lengths)
