"""
Full and sparse GPLVMs on oil flow
==================================

The figures of Haddad et al. (2020), on the data of Bishop and James (1993). This example
downloads that data, unless it is already in ``SKLEARN_LVBO_DATA``.
"""

import matplotlib.pyplot as plt

from sklearn_lvbo import GPLVM, BayesianGPLVM, SparseGPLVM, plotting
from sklearn_lvbo.datasets import fetch_oil_flow

oil = fetch_oil_flow()

# %%
# With 100 and with 500 rows, each sparse model separates the flow regimes.
for n, n_active in (100, 50), (500, 100):
    models = {"Full": GPLVM(random_state=0)}
    for selector in ("ivm", "kmeans", "random"):
        models[selector] = SparseGPLVM(active_selector=selector, n_active=n_active, random_state=0)
    figure, axes = plt.subplots(2, 2, figsize=(10, 8.5), layout="constrained")
    for ax, (name, model) in zip(axes.flat, models.items(), strict=True):
        model.fit(oil.data[:n])
        plotting.plot_latent_space(model, oil.target[:n], target_names=oil.target_names, ax=ax)
        ax.set_title(f"{name}, {n} rows")

# %%
# The informative vector machine reaches for the edges, and k-means follows the density.
figure, axes = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
for ax, name in zip(axes, ("ivm", "kmeans"), strict=True):
    plotting.plot_active_set(models[name], ax=ax).set_title(name)

# %%
# The Bayesian model switches off the components that it does not need.
model = BayesianGPLVM(10, scale_by_relevance=True, random_state=0).fit(oil.data)
plotting.plot_relevance(model)

# %%
# Which gamma-ray readings drive the first component, and where new rows fall.
figure, axes = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
plotting.plot_feature_sensitivity(model, 0, ax=axes[0])
plotting.plot_latent_space(
    model,
    oil.target,
    X_new=oil.test_data[:12],
    y_new=oil.test_target[:12],
    target_names=oil.target_names,
    ax=axes[1],
)
plt.show()
