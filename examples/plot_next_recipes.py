"""
From a sheet of recipes to next week's five
===========================================

A bakery wants cakes that score well and rise at least 40 mm. A formula stands in for its oven and
its tasters, so all results here are simulated.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_lvbo import Column, LatentBayesOptimizer
from sklearn_lvbo.__main__ import main


def bake(recipe):
    sweetness = recipe["sugar"] / recipe["flour"]
    wetness = (50 * recipe["eggs"] + recipe["milk"]) / recipe["flour"]
    penalty = (
        25 * (sweetness - 0.6) ** 2 + 6 * (wetness - 1.1) ** 2 + abs(recipe["minutes"] - 42) / 8
    )
    bonus = {"butter": 1.0, "oil": 0.4, "margarine": 0.0}[recipe["fat"]]
    rise = 22 + 7 * recipe["eggs"] - 0.03 * recipe["milk"]
    return {"score": round(9 * np.exp(-penalty / 5) + bonus, 1), "rise": round(rise)}


rng = np.random.default_rng(0)
recipes = pd.DataFrame(
    {
        "flour": rng.integers(20, 41, 25) * 10,
        "sugar": rng.integers(8, 30, 25) * 10,
        "milk": rng.integers(0, 25, 25) * 10,
        "eggs": rng.integers(1, 6, 25),
        "fat": rng.choice(["butter", "oil", "margarine"], 25),
        "minutes": rng.integers(25, 61, 25),
    }
)
results = pd.DataFrame([bake(recipe) for _, recipe in recipes.iterrows()])
print(recipes.join(results).head())

# %%
# From the command line
# ---------------------
# The sheet is all that ``sklearn-lvbo suggest`` needs. ``main`` takes the same words as the shell.
with tempfile.TemporaryDirectory() as folder:
    sheet = Path(folder, "recipes.csv")
    recipes.join(results).to_csv(sheet, index=False)
    main(
        ["suggest", str(sheet), "--maximize", "score", "--limit", "rise>=40", "--fix", "flour=300"]
    )

# %%
# From Python
# -----------
# Here the pipeline and the rules are yours. Three weeks of five cakes each follow.
columns = make_column_transformer((OneHotEncoder(), ["fat"]), remainder=StandardScaler())
optimizer = LatentBayesOptimizer(
    make_pipeline(columns, PCA(4)), refine=True, as_frame=True, random_state=0
).fit(recipes)
study = optimizer.create_study(
    objectives={"score": "max"},
    limits={"rise": (40, None)},
    columns={"flour": Column(fixed=300), "sugar": Column(step=10), "milk": Column(0, 200, 10)},
)
study.extend(recipes, results)
for _ in range(3):
    for trial in study.ask(5):
        study.tell(trial, bake(trial.sample))
print(study.result())

table = study.to_frame()
_, ax = plt.subplots(layout="constrained")
for label, rows in table.groupby(np.where(table["origin"] == "added", "Past", "Suggested")):
    ax.scatter(rows["rise"], rows["score"], label=label)
ax.axvline(40, color="0.5", linestyle="--", label="Limit")
ax.set(xlabel="Rise, mm", ylabel="Score")
ax.legend()
plt.show()
