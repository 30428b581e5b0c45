"""
Your own scikit-optimize loop
=============================

``to_skopt`` gives a ``skopt.Optimizer`` over the latent space, with this package's surrogate. Code
that is written for scikit-optimize then needs one more line, which decodes each point.
"""

import matplotlib.pyplot as plt
import numpy as np
from skopt.plots import plot_objective

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer
from sklearn_lvbo.datasets import load_fashion_sample

fashion = load_fashion_sample()
target = fashion.test_data[0]
reducer = BayesianGPLVM(max_iter=60)
optimizer = LatentBayesOptimizer(reducer, random_state=0).fit(fashion.data[:1000])

loop = optimizer.to_skopt()
for _ in range(25):
    z = loop.ask()
    (sample,) = optimizer.inverse_transform([z])
    result = loop.tell(z, np.linalg.norm(sample - target))
print(f"The closest sample lies {result.fun:.2f} from the target.")

# %%
# scikit-optimize's plots draw the surrogate, in the objective's units.
plot_objective(result, sample_source="result", n_points=30, size=3)
plt.show()
