"""Simulated people, each with a notion of likeness: a map from garments to features."""

import warnings

import numpy as np
from scipy.ndimage import gaussian_filter, sobel
from sklearn.neural_network import MLPClassifier

ERROR = 0.05  # log-normal, in each judged distance


def pick(distances, rng, random_share=0.0):
    """The place of the option that seems closest."""
    if rng.random() < random_share:
        return int(rng.integers(len(distances)))
    return int(np.argmin(distances * np.exp(ERROR * rng.normal(size=len(distances)))))


def hidden_layer(X, labels):
    with warnings.catch_warnings(action="ignore"):
        network = MLPClassifier((64,), max_iter=30, random_state=0).fit(X, labels)
    return np.maximum(X @ network.coefs_[0] + network.intercepts_[0], 0)


def convolutional_layer(X, labels):
    import torch
    from torch import nn

    torch.manual_seed(0)
    blocks = [[nn.Conv2d(a, b, 5), nn.ReLU(), nn.MaxPool2d(2)] for a, b in [(1, 16), (16, 32)]]
    body = nn.Sequential(*blocks[0], *blocks[1], nn.Flatten(), nn.Linear(512, 64), nn.ReLU())
    network = nn.Sequential(body, nn.Linear(64, 10))
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)
    images = torch.tensor(X, dtype=torch.float32).reshape(-1, 1, 28, 28)
    for _ in range(6):
        for rows in torch.randperm(len(X)).split(64):
            optimizer.zero_grad()
            nn.functional.cross_entropy(
                network(images[rows]), torch.tensor(labels)[rows]
            ).backward()
            optimizer.step()
    return body(images).detach().numpy()


def likenesses(X, labels):
    """Each person's features of the garments."""
    images = X.reshape(-1, 28, 28)
    features = {
        "pixels": X,
        "a network's hidden layer": hidden_layer(X, labels),
        "sums of rows and columns": np.hstack([images.sum(axis=1), images.sum(axis=2)]),
        "blurred pixels": gaussian_filter(images, (0, 2, 2)),
        "silhouettes": gaussian_filter(1.0 * (images > 0.1), (0, 1, 1)),
        "Sobel edges": np.array([np.hypot(sobel(one, 0), sobel(one, 1)) for one in images]),
        "a convolutional network": convolutional_layer(X, labels),
    }
    return {name: rows.reshape(len(X), -1) for name, rows in features.items()}
