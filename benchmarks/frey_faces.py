"""In-painting as in Titsias and Lawrence (2010): 1,000 training faces, half of each other hidden.

Needs ``frey_rawface.mat`` (Frey, Colmenarez and Huang 1998) in the folder SKLEARN_LVBO_DATA.
"""

import os
from pathlib import Path

import numpy as np
from common import header, row
from scipy.io import loadmat
from sklearn.impute import KNNImputer

from sklearn_lvbo import BayesianGPLVM

if __name__ == "__main__":
    header()
    faces = loadmat(Path(os.environ["SKLEARN_LVBO_DATA"], "frey_rawface.mat"))["ff"].T
    rng = np.random.default_rng(0)
    train, test = np.split(rng.permutation(faces).astype(float), [1000])
    hidden = rng.permuted(np.tile(np.arange(560) < 280, (len(test), 1)), axis=1)
    gappy = np.where(hidden, np.nan, test)

    model = BayesianGPLVM(30, n_inducing=100, random_state=0).fit(train)
    filled, std = model.inverse_transform(model.transform(gappy), return_std=True)
    errors = np.abs(filled - test)[hidden]
    row("", "mean error", "covered, %")
    row(
        "BayesianGPLVM(30, n_inducing=100)",
        errors.mean(),
        100 * np.mean(errors < 1.96 * std[hidden]),
    )
    row("KNNImputer", np.abs(KNNImputer().fit(train).transform(gappy) - test)[hidden].mean())
