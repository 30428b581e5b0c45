"""
Find a garment by choosing
==========================

A shopper has no target picture and no number to give, but can say which of nine pictures is
closest. Here a simulated person chooses. In a notebook, draw ``study.ask()`` in one cell, and pass
the number under your choice to ``study.choose`` in the next.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer, plotting
from sklearn_lvbo.datasets import load_fashion_sample

fashion = load_fashion_sample()
optimizer = LatentBayesOptimizer(PCA(2), clip=True, random_state=0).fit(fashion.data)
rng = np.random.default_rng(0)


def simulated_person(options, wanted):
    """Compares pixels, and misjudges each distance by about 5%."""
    return min(options, key=lambda t: np.linalg.norm(t.sample - wanted) * rng.lognormal(0, 0.05))


# %%
# In a catalogue
# --------------
# Each round starts with the favourite so far. The star marks the choice.
study = optimizer.create_choice_study(candidates=fashion.data)
WANTED_ROW = 7
for _ in range(10):
    study.choose(simulated_person(study.ask(9), fashion.data[WANTED_ROW]))
    result = study.result()
    if result.best_index == WANTED_ROW:
        break

_, axes = plt.subplots(result.n_rounds, figsize=(8, 1.2 * result.n_rounds), layout="constrained")
for ax, options, chosen in zip(axes, result.shown, result.chosen, strict=True):
    labels = [f"{trial.id} ★" if trial in chosen else str(trial.id) for trial in options]
    plotting.plot_samples([trial.sample for trial in options], labels, ax=ax)
print(f"Row {result.best_index} after {result.n_rounds} rounds")

# %%
# Without a catalogue
# -------------------
# The options are now generated, so the wanted garment need not be among the examples.
study = optimizer.set_params(refine=True).create_choice_study()
wanted = fashion.test_data[1]
for _ in range(15):
    study.choose(simulated_person(study.ask(9), wanted))

rounds = [1, 2, 3, 5, 10, 15]
chosen = study.result().chosen
plotting.plot_samples(
    [*(chosen[number - 1][0].sample for number in rounds), wanted],
    [*(f"Round {number}" for number in rounds), "Wanted"],
)
plt.show()
