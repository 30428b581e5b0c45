"""
From a list of candidates to the next plate
===========================================

Which of 4,096 DNA sequences binds best? The assay is simulated: it favours a motif at any
position, and it is noisy.
"""

from itertools import product

import matplotlib.pyplot as plt
import numpy as np

from sklearn_lvbo import create_study, plotting
from sklearn_lvbo.features import SequenceFeatures

rng = np.random.default_rng(0)
sequences = ["".join(letters) for letters in product("ACGT", repeat=6)]


def assay(sequence):
    return 2 * sequence.count("GAT") + sequence.count("GA") + rng.normal(0, 0.2)


# %%
# The first plate covers the list, and each later one comes from one fit.
study = create_study(
    candidates=sequences, features=SequenceFeatures(), objectives={"binding": "max"}, random_state=0
)
for _ in range(3):
    for trial in study.ask(48):
        study.tell(trial, assay(trial.sample))
print("The best so far:", study.result().best_sample)

# %%
# Before the next plate, see what the model has learned and how well it predicts.
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
plotting.plot_importance(study, n_inputs=8, ax=left)
plotting.plot_cross_validation(study, ax=right)
plt.show()

print("The next plate starts with", [trial.sample for trial in study.ask(48)][:6])
