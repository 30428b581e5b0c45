"""
Latent against plain search, and the distances
==============================================

Figures 9, 11, 12 and 14 of Siddique (2018), on a few targets. :doc:`../thesis` has all 100.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.preprocessing import FunctionTransformer

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer, VAEReducer, plotting
from sklearn_lvbo.datasets import load_fashion_sample

fashion = load_fashion_sample()
X, labels, targets = fashion.data[:2000], fashion.target[:2000], fashion.test_data[:8]

# %%
# The other reducer that the thesis tries is a variational autoencoder.
vae = VAEReducer(hidden_layer_sizes=(128,), random_state=0).fit(X)
plotting.plot_latent_space(vae, labels, target_names=fashion.target_names)

# %%
# The same loop over all 784 pixels, with no garments to learn from, finds only noise.
latent = LatentBayesOptimizer(BayesianGPLVM(max_iter=80), random_state=0).fit(X)
pixels = LatentBayesOptimizer(
    FunctionTransformer(),
    distance="euclidean",
    init="random",
    bounds=[(0, 1)] * 784,
    random_state=0,
).fit(np.random.default_rng(0).random((24, 784)))
results = {"Latent": latent.search(targets[1]), "Pixels": pixels.search(targets[1])}
plotting.plot_samples(
    [targets[1], *(r.best_sample for r in results.values())], ["Target", *results]
)
plotting.plot_convergence(results)

# %%
# The surrogate's distance matters most. At 1, a search has matched the target's own
# reconstruction.
runs = {}
for distance in ("euclidean", "hellinger", "geodesic", "decoded"):
    latent.set_params(surrogate="bayesian_gplvm", distance=distance)
    runs[distance] = [latent.set_params(random_state=k).search(x) for k, x in enumerate(targets)]
plotting.plot_convergence(runs, relative=True).set_ylim(0.95, 2.5)
plt.show()
