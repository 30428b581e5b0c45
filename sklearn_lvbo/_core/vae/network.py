"""A multilayer perceptron and Adam, on flat parameter vectors."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .. import Array
from ..numerics.parallel import blocks


def count_parameters(sizes: Sequence[int]) -> int:
    """Weights and biases in a network with these layer widths."""
    return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(sizes))


class Network:
    """ReLU layers and a linear output. The layers are views of one vector, for Adam's sake."""

    def __init__(self, sizes: Sequence[int], flat: Array) -> None:
        self.layers: list[tuple[Array, Array]] = []
        for fan_in, fan_out in pairwise(sizes):
            layer, flat = np.split(flat, [(fan_in + 1) * fan_out])
            layer = layer.reshape(fan_in + 1, fan_out)
            self.layers.append((layer[:-1], layer[-1]))

    def initialize(self, rng: np.random.RandomState) -> None:
        """Uniform weights. Biases are spread too, or every kink would cross the origin."""
        for weights, bias in self.layers:
            limit = 1.3 * len(weights) ** -0.5
            weights[:] = rng.uniform(-limit, limit, weights.shape)
            bias[:] = rng.uniform(-limit, limit, bias.shape)

    def forward(self, X: Array) -> list[Array]:
        """The input, each hidden activation, and the output."""
        activations = [X]
        for weights, bias in self.layers:
            if len(activations) > 1:
                np.maximum(activations[-1], 0, out=activations[-1])
            output = activations[-1] @ weights
            output += bias
            activations.append(output)
        return activations

    def backward(
        self,
        activations: list[Array],
        d_output: Array,
        gradient: "Network | None" = None,
        to_input: bool = True,
    ) -> Array:
        """Write the parameters' gradient into ``gradient``, and return the input's if asked."""
        for k in reversed(range(len(self.layers))):
            if gradient is not None:
                np.matmul(activations[k].T, d_output, out=gradient.layers[k][0])
                d_output.sum(axis=0, out=gradient.layers[k][1])
            if k or to_input:
                d_output = d_output @ self.layers[k][0].T
            if k:
                d_output *= activations[k] > 0
        return d_output

    def jacobian(self, activations: list[Array]) -> Array:
        """The output's derivative for each input, shape (n, inputs, outputs)."""
        first = self.layers[0][0]
        slopes = np.broadcast_to(first, (len(activations[0]), *first.shape))
        for hidden, (weights, _) in zip(activations[1:], self.layers[1:], strict=False):
            slopes = np.tensordot(slopes * (hidden > 0)[:, None, :], weights, axes=1)
        return slopes


def adam_step(flat: Array, gradient: Array, moments: Array, step: int, rate: float) -> None:
    """Update the parameters and their two moments in place. The gradient is used as scratch.

    The moments are kept as decayed sums rather than means, which saves two passes.
    """
    first_sum, second_sum = (1 - 0.9**step) / 0.1, (1 - 0.999**step) / 0.001
    gain, epsilon = rate * second_sum**0.5 / first_sum, 1e-8 * second_sum**0.5
    for part in blocks(len(flat), 2**16):  # all passes over a part stay in cache
        g, first, second = gradient[part], moments[0, part], moments[1, part]
        first *= 0.9
        first += g
        g *= g
        second *= 0.999
        second += g
        np.sqrt(second, out=g)
        g += epsilon
        np.divide(first, g, out=g)
        g *= gain
        flat[part] -= g
        if step % 64 == 0:
            # The moments of dead units decay into subnormal numbers, which are very slow.
            first[np.abs(first) < 1e-25] = 0
            second[second < 1e-30] = 0
