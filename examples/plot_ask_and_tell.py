"""
Ask and tell
============

When values come from a laboratory or a person, drive the search yourself. Here the samples are
spectra, and the experiment wants a tall peak at 600 nm.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer, plotting

rng = np.random.default_rng(0)
wavelengths = np.linspace(400, 700, 120)
centres, widths = rng.uniform([450, 25], [650, 60], (200, 2)).T[:, :, None]
spectra = 25 / widths * np.exp(-0.5 * ((wavelengths - centres) / widths) ** 2)
optimizer = LatentBayesOptimizer(BayesianGPLVM(n_inducing=30), random_state=0).fit(spectra)


def experiment(spectrum):
    return -np.interp(600, wavelengths, spectrum)


# %%
# Each day reopens the file and runs four experiments. One of them goes wrong.
with tempfile.TemporaryDirectory() as folder:
    for day in range(5):
        study = optimizer.create_study(Path(folder, "spectra.db"))
        for trial in reversed(study.ask(4)):
            spilled = (day, trial.id) == (0, 2)
            study.tell(trial.id, np.nan if spilled else experiment(trial.sample))

    # A measurement made elsewhere is welcome too.
    study.add(spectra[0], experiment(spectra[0]))
    print(pd.DataFrame(study.trials)[["id", "state", "value", "origin"]].iloc[[0, 2, -2, -1]])
    result = study.result()
print(result)

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
left.plot(wavelengths, result.samples.T, color="0.8")
left.plot(wavelengths, result.best_sample, color="C3")
left.set(xlabel="Wavelength (nm)", ylabel="Intensity", title="Tried, and the best")
plotting.plot_convergence(result, ax=right)
plt.show()
