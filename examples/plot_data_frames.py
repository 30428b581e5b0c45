"""
Data frames
===========

Frames go in and come out, for pandas and polars alike.
"""

import pandas as pd
import polars as pl
from sklearn.datasets import load_iris

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer

flowers = load_iris(as_frame=True).data
reducer = BayesianGPLVM(n_inducing=20, random_state=0).set_output(transform="pandas")
latents = reducer.fit_transform(flowers)
assert list(latents.columns) == list(reducer.get_feature_names_out())
print(latents.head(3))

# %%
# Under pandas output, decoded rows and their deviations have the training columns' names.
decoded, deviations = reducer.inverse_transform(latents, return_std=True)
print(decoded.head(3))
print(deviations.head(3))

# %%
reducer.set_output(transform="polars")
latents = reducer.transform(pl.DataFrame(flowers.to_dict("list")))
assert isinstance(latents, pl.DataFrame)
print(latents.head(3))

# %%
# A result prints as a short summary, and shows as a table in a notebook. Its trials make a frame.
result = LatentBayesOptimizer(reducer, random_state=0).fit(flowers).search(flowers.iloc[100])
print(result)
print(pd.DataFrame(result.trials)[["id", "state", "value"]].tail(3))
