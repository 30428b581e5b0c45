"""Studies of a list of candidates, with no reducer."""

import tracemalloc
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_lvbo import GPLVM, Column, LatentBayesOptimizer, create_study
from sklearn_lvbo._search.features.by_column import CatalogueColumns
from sklearn_lvbo._search.models.gp import GPSurrogate
from sklearn_lvbo._search.samplers import plate
from sklearn_lvbo.features import MoleculeFeatures, SequenceFeatures

pytestmark = pytest.mark.filterwarnings("error")

POINTS = np.random.default_rng(0).uniform(-1, 1, (400, 3))
DISTANCES = np.linalg.norm(POINTS - 0.3, axis=1)
SIZES = pd.Series(np.random.default_rng(0).permutation(12), [f"L{k}" for k in range(12)])
REACTIONS = pd.DataFrame(
    product(SIZES.index, ["KOH", "CsOH"], range(20, 100, 10)), columns=["ligand", "base", "heat"]
)
LOSSES = (
    (REACTIONS["ligand"].map(SIZES) - 8) ** 2 / 20
    + (REACTIONS["base"] == "KOH")
    + ((REACTIONS["heat"] - 60) / 30) ** 2
).to_numpy()
WORDS = ["".join(letters) for letters in product("ACGT", repeat=5)]
ALCOHOLS = ["C" * length + end for length in range(1, 9) for end in ("O", "N", "Cl")]


def screen(study, y, n_plates, size=1):
    """The rows that were tried."""
    for _ in range(n_plates):
        for trial in study.ask(size):
            study.tell(trial, y[trial.index])
    return [trial.index for trial in study.trials]


def of(candidates, storage=None, **options):
    return create_study(storage, candidates=candidates, **{"random_state": 0} | options)


def predict(study, X):
    return study.predict(X)["value"].mean


def rows_of(trials):
    return [trial.index for trial in trials]


def test_a_frame_needs_no_features():
    study = of(REACTIONS.set_axis(REACTIONS.index[::-1] + 1000))
    tried = screen(study, LOSSES, 8, 4)
    assert len(set(tried)) == 32 and LOSSES[tried].min() == 0
    assert study.result().best_sample.tolist() == [SIZES.index[SIZES == 8][0], "CsOH", 60]
    assert "catalogue, 192 rows" in repr(study)


def test_units_and_containers_change_nothing():
    expected = screen(of(REACTIONS), LOSSES, 4, 3)
    kelvin = REACTIONS.assign(heat=REACTIONS["heat"] * 1000 + 273)
    for same in (kelvin, pl.DataFrame(REACTIONS.to_dict("list")), REACTIONS.assign(lab="A")):
        assert screen(of(same), LOSSES, 4, 3) == expected


def test_a_column_of_names_is_not_modelled_and_that_is_said():
    study = of(REACTIONS.assign(well=[f"W{k}" for k in range(len(REACTIONS))]))
    assert "without the names in 'well'" in repr(study)
    assert screen(study, LOSSES, 4, 3) == screen(of(REACTIONS), LOSSES, 4, 3)


@pytest.mark.parametrize(
    "features",
    [None, POINTS * [1, 1e3, 1e-3], np.tile(POINTS, 10), make_pipeline(StandardScaler(), PCA(3))],
    ids=["none", "narrow", "wide", "pipeline"],
)
def test_the_best_row_of_an_array_is_found(features):
    study = of(POINTS, features=features)
    assert DISTANCES.argmin() in screen(study, DISTANCES, 7, 4)
    np.testing.assert_array_equal(study.result().best_sample, POINTS[DISTANCES.argmin()])


def test_a_reducer_is_cloned_unless_it_is_fitted():
    reducer = GPLVM(2, random_state=0)
    X = POINTS[:40]
    tried = screen(of(X, features=reducer), DISTANCES, 3, 2)
    assert not hasattr(reducer, "n_features_in_")
    assert tried == screen(of(X, features=reducer.fit(X).transform(X)), DISTANCES, 3, 2)
    elsewhere = PCA(1).fit(POINTS * [9, 1, 1])
    expected = screen(of(X, features=elsewhere.transform(X)), DISTANCES, 3, 2)
    assert screen(of(X, features=elsewhere), DISTANCES, 3, 2) == expected


def test_the_optimizer_takes_features_too():
    noise = np.random.default_rng(1).normal(size=(len(POINTS), 4))
    optimizer = LatentBayesOptimizer(PCA(1), n_iter=20, random_state=0).fit(noise)
    values = dict(zip(map(bytes, noise), DISTANCES, strict=True))
    result = optimizer.minimize(lambda x: values[bytes(x)], candidates=noise, features=POINTS)
    assert result.fun == DISTANCES.min()


@pytest.mark.parametrize("kind", [str, Path])
def test_a_sample_of_a_list_is_its_item(kind):
    items = [kind(f"{k}.png") for k in range(len(POINTS))]
    study = of(items, features=POINTS)
    study.extend(items[:30], DISTANCES[:30])
    assert rows_of(study.trials) == list(range(30))
    assert all(trial.sample == items[trial.index] for trial in study.ask(3))
    assert np.corrcoef(predict(study, items[30:]), DISTANCES[30:])[0, 1] > 0.9


def test_a_motif_is_found_among_sequences():
    y = np.array([-word.count("GA") - 0.1 * word.count("T") for word in WORDS])
    study = of(WORDS, features=SequenceFeatures())
    assert y[screen(study, y, 6, 10)].min() == y.min()


def test_two_spellings_of_a_molecule_are_tried_once_but_mirror_images_both():
    smiles = ["CCO", "OCC", "C[C@H](N)O", "C[C@@H](N)O", "CCN", "CC(=O)[O-].[Na+]"]
    study = of(smiles, features=MoleculeFeatures())
    assert study.add("NCC", 1.0).index == 4
    tried = rows_of(study.ask(4))
    assert sorted(tried)[1:] == [2, 3, 5] and min(tried) in (0, 1)


def test_a_molecule_outside_the_catalogue_teaches_the_model():
    study = of(ALCOHOLS, features=MoleculeFeatures())
    study.extend(["OC(C)C", "NC(C)C", "ClC(C)C", "OC(C)CC", "NC(C)CC"], [1, 5, 9, 1, 5])
    assert rows_of(study.trials) == [None] * 5
    assert np.all(np.diff(predict(study, ["CCO", "CCN", "CCCl"])) > 0)


def untried_losses(descriptors):
    """Predicted and true, for the ligands that no trial had."""
    is_seen = REACTIONS["ligand"].map(SIZES).to_numpy() % 3 != 1
    columns = None if descriptors is None else {"ligand": Column(descriptors=descriptors)}
    study = of(REACTIONS, columns=columns)
    study.extend(REACTIONS[is_seen][::3], LOSSES[is_seen][::3])
    return predict(study, REACTIONS[~is_seen]), LOSSES[~is_seen]


def test_an_untried_label_is_judged_by_its_kin():
    table = SIZES.to_frame("size").assign(same=1.0, blank=np.nan).iloc[::-1]
    errors = [np.abs(np.subtract(*untried_losses(own))).mean() for own in (table, None)]
    assert errors[0] < 0.5 * errors[1]


def test_a_property_counts_once_however_many_descriptors_repeat_it():
    rng = np.random.default_rng(0)
    copies = pd.DataFrame(np.outer(rng.normal(size=12), rng.uniform(1, 1e4, 300)), SIZES.index)
    once, _ = untried_losses(copies[[0]].assign(size=SIZES))
    often, _ = untried_losses(copies.assign(size=SIZES))
    np.testing.assert_allclose(often, once, atol=0.1)


def test_a_column_of_smiles_takes_a_transformer_for_its_descriptors():
    frame = pd.DataFrame(product(ALCOHOLS, [20, 40]), columns=["solvent", "heat"])
    y = frame["solvent"].str.endswith("O").to_numpy(float) + frame["heat"] / 100
    study = of(frame, columns={"solvent": Column(descriptors=MoleculeFeatures())})
    study.extend(frame[:30], y[:30])
    assert np.corrcoef(predict(study, frame[30:]), y[30:])[0, 1] > 0.9


def test_declared_choices_take_descriptors_too(tmp_path):
    columns = {"ligand": Column(choices=list(SIZES.index), descriptors=SIZES.to_frame("size"))}
    study = create_study(tmp_path / "s.db", columns=columns, random_state=0)
    study.extend({"ligand": SIZES.index[::2]}, SIZES.to_numpy()[::2])
    untried = pd.DataFrame({"ligand": SIZES.index[1::2]})
    assert np.corrcoef(predict(study, untried), SIZES[1::2])[0, 1] > 0.9
    with pytest.raises(ValueError, match="does not hold the descriptors"):
        create_study(tmp_path / "s.db")


def test_rules_limits_and_failures_hold_in_a_catalogue():
    study = of(
        REACTIONS,
        columns={"heat": Column(high=70)},
        constraints=lambda row: -1 if row["ligand"] == "L0" else 1,
        objectives={"loss": "min"},
        limits={"cost": (None, 50)},
    )
    results = [
        {"loss": np.nan if row.base == "KOH" else loss, "cost": row.heat}
        for row, loss in zip(REACTIONS.itertuples(), LOSSES, strict=True)
    ]
    tried = REACTIONS.iloc[screen(study, results, 5, 4)]
    assert tried["heat"].max() <= 70 and "L0" not in set(tried["ligand"])
    assert "KOH" in set(tried["base"][:8]) - set(tried["base"][8:])
    assert study.result().best_sample["heat"] == 50


def test_a_plate_spreads_along_a_front():
    study = of(POINTS, objectives={"a": "min", "b": "min"})
    outputs = {"a": np.linalg.norm(POINTS - 0.6, axis=1), "b": np.linalg.norm(POINTS + 0.6, axis=1)}
    study.extend(POINTS[:30], pd.DataFrame(outputs)[:30])
    rows = rows_of(study.ask(8))
    assert np.ptp(outputs["a"][rows]) > 1
    assert np.median((outputs["a"] + outputs["b"])[rows]) < 2.3


def test_a_reopened_screen_goes_on_exactly_and_its_file_holds_only_trials(tmp_path):
    y = np.array([word.count("G") for word in WORDS])
    options = {"storage": tmp_path / "s.db", "features": SequenceFeatures()}
    for _ in range(3):
        tried = screen(of(WORDS, **options), y, 1, 5)
    assert tried == screen(of(WORDS, features=SequenceFeatures()), y, 3, 5)
    content = options["storage"].read_bytes()
    assert sum(f'"{word}"'.encode() in content for word in WORDS) <= 16

    backwards = of(WORDS[::-1], **options)
    assert [trial.sample for trial in backwards.trials] == [WORDS[row] for row in tried]
    assert rows_of(backwards.trials) == [len(WORDS) - 1 - row for row in tried]


def test_a_plate_takes_one_fit_and_is_not_a_clump(monkeypatch):
    rng = np.random.default_rng(0)
    X = np.repeat(POINTS[:60], 10, axis=0) + 1e-3 * rng.normal(size=(600, 3))
    study = of(X)
    study.extend(X[:100:10], DISTANCES[:10])
    fits = []
    fit = GPSurrogate.__init__
    monkeypatch.setattr(GPSurrogate, "__init__", lambda *a: fits.append(1) or fit(*a))
    clumps = [row // 10 for row in rows_of(study.ask(8))]
    assert len(fits) == 1 and len(set(clumps)) >= 6
    assert DISTANCES[clumps].mean() < DISTANCES[:60].mean()


def test_later_picks_of_a_frames_plate_are_bold(monkeypatch):
    def deviations():
        study = of(REACTIONS)
        study.extend(REACTIONS[:150:7], LOSSES[:150:7] + POINTS[:22, 0])
        return study.predict(REACTIONS.iloc[rows_of(study.ask(5))])["value"].std

    bold = deviations()
    monkeypatch.setattr(CatalogueColumns, "boldness", 1.0)
    plain = deviations()
    assert bold[0] == pytest.approx(plain[0]) and bold[1:].mean() > plain[1:].mean()


def test_a_long_screen_collects_good_candidates(monkeypatch):
    y = np.sin(4 * POINTS).sum(axis=1)

    def mean_of_late_trials():
        study = of(POINTS)
        study.extend(POINTS[:80], y[:80])
        return y[screen(study, y, 20)[80:]].mean()

    collected = mean_of_late_trials()
    monkeypatch.setattr(CatalogueColumns, "incumbent_rank", lambda *_: 0)
    assert collected < mean_of_late_trials()


def test_the_first_plate_covers_better_than_a_random_one():
    def gap(rows):
        return cdist(POINTS, POINTS[rows]).min(axis=1).mean()

    rng = np.random.default_rng(0)
    random = [gap(rng.choice(len(POINTS), 24, replace=False)) for _ in range(100)]
    assert gap(rows_of(of(POINTS).ask(24))) < min(random)
    study = of(POINTS)
    assert pdist(POINTS[rows_of(study.ask(6) + study.ask(6))]).min() > 0.5


@settings(max_examples=10)
@given(st.lists(st.integers(1, 12), min_size=1, max_size=4), st.integers(0, 99))
def test_no_candidate_is_proposed_twice(sizes, seed):
    study = of(np.vstack([POINTS[:48]] * 2), random_state=seed)
    for size in sizes:
        for trial in study.ask(size)[::2]:
            study.tell(trial, DISTANCES[trial.index % 48])
    assert len({row % 48 for row in rows_of(study.trials)}) == sum(sizes)


def test_a_large_catalogue_is_scored_in_blocks(monkeypatch, capsys):
    monkeypatch.setattr(plate, "_SLOW_SCAN", 1)
    F = np.random.default_rng(0).integers(0, 3, (100_000, 512), dtype=np.uint8)
    y = F[:, :8].sum(axis=1).astype(float)
    tracemalloc.start()
    study = of(np.arange(len(F)), features=F)
    study.extend(np.arange(100), y[:100])
    rows = rows_of(study.ask(96))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(rows)) == 96 and y[rows].mean() < y.mean() - 1
    assert peak < 2 * F.size and "Scoring" in capsys.readouterr().err


def test_the_largest_plate():
    X = np.random.default_rng(0).uniform(-1, 1, (4000, 3))
    y = np.linalg.norm(X, axis=1)
    study = of(X)
    study.extend(X[:50], y[:50])
    rows = rows_of(study.ask(1536))
    assert len(set(rows)) == 1536 and set(np.argsort(y)[:100]) <= {*rows, *range(50)}


def described(table):
    return {"candidates": REACTIONS, "columns": {"ligand": Column(descriptors=table)}}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": []}, "1 to 1,000,000"),
        ({"candidates": range(1_000_001)}, "1 to 1,000,000.*in parts"),
        ({"candidates": WORDS}, "only by name.*SequenceFeatures"),
        ({"candidates": ["CCO", None]}, "Row 1"),
        ({"candidates": ["CCO", "CCO", "C1"], "features": MoleculeFeatures()}, r"row 2 \('C1'"),
        ({"candidates": REACTIONS.replace(30, np.nan)}, "Row 1 .*'heat'"),
        ({"candidates": POINTS, "features": POINTS[1:]}, "each of the 400"),
        ({"candidates": POINTS, "features": POINTS + np.inf}, "Row 0 of the features"),
        ({"candidates": REACTIONS, "columns": {"base": Column(fixed="KHO")}}, "'KHO'"),
        ({"columns": {"a": Column(0, 1)}, "features": POINTS}, "candidates"),
        (described(SIZES[1:].to_frame()), "lack 'L0'"),
        (described(SIZES.to_frame().assign(note="a")), "'note' are not"),
        (described(SIZES.to_frame()) | {"features": FunctionTransformer()}, "would be ignored"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        create_study(**options)


def test_too_many_trials_are_refused():
    with pytest.raises(ValueError, match="10,000"):
        of(np.arange(20_000)).ask(10_001)


def test_a_feature_that_hides_the_others_is_named():
    features = pd.DataFrame(np.tile(POINTS, 10)).assign(mass=1000 * DISTANCES)
    with pytest.warns(UserWarning, match="'mass' has nearly all.*StandardScaler"):
        of(POINTS, features=features)
