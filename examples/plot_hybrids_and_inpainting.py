"""
Hybrids, morphs and in-painting
===============================

More components make a sharper decoder, which these three uses need.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer, plotting
from sklearn_lvbo.datasets import load_fashion_sample

fashion = load_fashion_sample()
optimizer = LatentBayesOptimizer(BayesianGPLVM(6, max_iter=80), n_iter=40, random_state=0)
reducer = optimizer.fit(fashion.data[:2000]).reducer_
boot, sneaker = fashion.test_data[[0, 9]]

# %%
# A hybrid is the sample nearest to several targets at once.
shares = [0.25, 0.5, 0.75]
hybrids = [optimizer.blend([boot, sneaker], [1 - share, share]).best_sample for share in shares]
captions = ["Boot", *(f"{share:.0%} sneaker" for share in shares), "Sneaker"]
plotting.plot_samples([boot, *hybrids, sneaker], captions)

# %%
# A morph follows the shortest path through the data, here from a pullover to trousers.
plotting.plot_geodesic_morph(reducer, *reducer.transform(fashion.test_data[[1, 2]]))

# %%
# NaN means missing. The rows show the originals, what the model sees, and its reconstructions.
originals = fashion.test_data[:8]
gappy = originals.copy()
gappy[:4, 392:] = np.nan
gappy[4:][np.random.default_rng(0).random((4, 784)) < 0.7] = np.nan
filled, std = reducer.inverse_transform(reducer.transform(gappy), return_std=True)
plotting.plot_samples(np.vstack([originals, gappy, filled]), n_columns=8)
covered = (np.abs(filled - originals) < 1.96 * std)[np.isnan(gappy)].mean()
print(f"The 95% intervals hold {covered:.0%} of the hidden pixels.")
plt.show()
