"""
Past the decoder
================

A latent search can return only what the decoder makes. With ``refine=True`` it goes on among the
samples themselves, in the same number of evaluations.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.neural_network import MLPClassifier

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer, plotting
from sklearn_lvbo.datasets import load_fashion_sample

fashion = load_fashion_sample()
images, labels = fashion.data[:2000], fashion.target[:2000]
optimizer = LatentBayesOptimizer(BayesianGPLVM(max_iter=80), clip=True, random_state=0).fit(images)

target = fashion.test_data[0]
latent = optimizer.search(target)
refined = optimizer.set_params(refine=True).search(target)
plotting.plot_samples(
    [target, latent.best_sample, refined.best_sample],
    ["Target", f"Latent\n{latent.fun:.2f}", f"Refined\n{refined.fun:.2f}"],
)

# %%
# A target keeps the answer plausible. A classifier's score does not: it goes on rising for
# pictures that look less and less like any garment. ``reach`` limits how far a sample may lie from
# its nearest example, where 1 is the typical distance between neighbouring examples.
with warnings.catch_warnings(action="ignore"):  # a rough classifier will do
    network = MLPClassifier(max_iter=30, random_state=0).fit(images, labels)
SHIRT = list(fashion.target_names).index("Shirt")


def log_odds_against_shirt(sample):
    (chances,) = network.predict_proba([sample])
    return np.log(np.delete(chances, SHIRT).sum() / chances[SHIRT])


results = {
    reach: optimizer.set_params(reach=reach, n_iter=75).minimize(log_odds_against_shirt)
    for reach in (0.5, 1, 1.5, None)
}
plotting.plot_samples(
    [result.best_sample for result in results.values()],
    [f"{reach=}\nnovelty {r.novelty:.1f}\nlog odds {-r.fun:.1f}" for reach, r in results.items()],
)
plt.show()
