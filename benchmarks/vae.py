"""VAEReducer on the thesis data, beside the same network in PyTorch."""

import numpy as np
import torch
from common import header, quality, row, timed
from torch import nn

from sklearn_lvbo import VAEReducer
from sklearn_lvbo.datasets import load_fashion_sample


def fit_in_torch(X, rate):
    """The same layers, loss, batches and epochs."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    encoder, decoder = (
        nn.Sequential(
            nn.Linear(a, 400), nn.ReLU(), nn.Linear(400, 400), nn.ReLU(), nn.Linear(400, b)
        )
        for a, b in ((784, 4), (2, 784))
    )
    adam = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=rate)
    X = torch.tensor(X, dtype=torch.float32)
    for _ in range(50):
        for rows in torch.randperm(len(X)).split(100):
            batch = X[rows]
            mean, log_var = encoder(batch).chunk(2, dim=1)
            logits = decoder(mean + torch.exp(log_var / 2) * torch.randn_like(mean))
            loss = nn.functional.binary_cross_entropy_with_logits(logits, batch, reduction="sum")
            adam.zero_grad()
            (loss + 0.5 * (mean**2 + log_var.exp() - log_var - 1).sum()).backward()
            adam.step()


if __name__ == "__main__":
    header("torch")
    fashion, runs = load_fashion_sample(), []
    row("", "error, %", "round trip", "seconds")
    for seed in range(3):
        seconds, model = timed(VAEReducer(random_state=seed).fit, fashion.data)
        runs.append((*quality(model, fashion), seconds))
        row(f"seed {seed}", *runs[-1])
    row("median", *np.median(runs, axis=0).tolist())
    peer = timed(fit_in_torch, fashion.data, model.learning_rate_init)[0]
    row("PyTorch, s, and its ratio to ours", peer, peer / np.median(runs, axis=0)[2])
