"""Molecules and sequences as numbers."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sklearn_lvbo.features import MoleculeFeatures, SequenceFeatures

EACH = pytest.mark.parametrize(
    ("transformer", "X"),
    [
        (MoleculeFeatures(), ["CCO", "c1ccccc1", "CC(=O)[O-].[Na+]"]),
        (SequenceFeatures(), ["ACGTA", "TTTTT", "GACCA"]),
    ],
    ids=["molecules", "sequences"],
)


@EACH
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_mixin_order,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_estimator_checks_that_need_no_numeric_table(transformer, X, check):
    check(type(transformer).__name__, transformer)


@EACH
def test_containers_pickles_and_pipelines_give_the_same_rows(transformer, X):
    with pytest.raises(NotFittedError):
        transformer.transform(X)
    fitted = clone(transformer).fit(X)
    rows = fitted.transform(X)
    frame = pd.DataFrame({"item": X}, index=[7, 3, 5])
    for same in (np.array(X), frame["item"], frame, [f" {item}\n" for item in X]):
        np.testing.assert_array_equal(fitted.transform(same), rows)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).transform(X[::-1]), rows[::-1])
    by_column = make_column_transformer((transformer, "item"))
    np.testing.assert_array_equal(by_column.fit_transform(frame), rows)
    named = fitted.set_output(transform="pandas").transform(frame)
    assert list(named) == list(fitted.get_feature_names_out()) and list(named.index) == [7, 3, 5]
    model = make_pipeline(transformer, Ridge(1e-6)).fit(X, [1, 2, 4])
    np.testing.assert_allclose(model.predict(X), [1, 2, 4], atol=1e-3)


@EACH
@pytest.mark.parametrize("blank", [None, np.nan, " "])
def test_a_blank_is_named_with_its_row(transformer, X, blank):
    with pytest.raises(ValueError, match="Row 3 holds"):
        clone(transformer).fit_transform([*X, blank])


def test_spellings_of_a_molecule_agree_and_a_salt_counts_all_its_parts():
    smiles = ["c1ccccc1O", "OC1=CC=CC=C1", "CC(=O)[O-].[Na+]", "CC(=O)[O-]", "[Na+]"]
    phenol, again, salt, acetate, sodium = MoleculeFeatures().fit_transform(smiles)
    np.testing.assert_array_equal(phenol, again)
    np.testing.assert_array_equal(salt, acetate + sodium)


def test_fragments_are_counted_without_wrapping_round():
    short, long = MoleculeFeatures(0, 64).fit_transform(["C" * 10, "C" * 300])
    assert sorted(short[short > 0]) == [2, 8] and long.max() == 255


@pytest.mark.parametrize("bad", ["C1CC", "ethanol", "CC O"])
def test_a_smiles_that_does_not_parse_is_named_with_its_row(bad, capfd):
    with pytest.raises(ValueError, match=rf"row 1 \('{bad}'\)"):
        MoleculeFeatures().fit_transform(["CCO", bad])
    assert capfd.readouterr().err == ""


def test_a_missing_rdkit_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(ImportError, match="pip install rdkit"):
        MoleculeFeatures().fit(["CCO"])


@given(st.text("ACGT", min_size=4, max_size=12))
def test_each_feature_of_a_sequence_is_what_its_name_says(sequence):
    features = SequenceFeatures().fit([sequence])
    (row,) = features.transform([sequence.lower()])
    for name, value in zip(features.get_feature_names_out(), row, strict=True):
        if name[1:].isdigit():
            assert value == (sequence[int(name[1:]) - 1] == name[0])
        else:
            assert value == sum(sequence.startswith(name, k) for k in range(len(sequence)))


@pytest.mark.parametrize(("X", "size"), [(["ACGU"], 4), (["MKVL", "ACGT"], 20)])
def test_the_alphabet_is_inferred(X, size):
    alphabet = SequenceFeatures().fit(X).alphabet_
    assert len(alphabet) == size and set(alphabet) >= set("".join(X))


@pytest.mark.parametrize(("bad", "message"), [("ACG", "has 3 letters"), ("ACGN", "letter 'N'")])
def test_another_length_or_alphabet_is_named_with_its_row(bad, message):
    with pytest.raises(ValueError, match=rf"Row 0 \('{bad}'\).*{message}"):
        SequenceFeatures().fit([bad, *["ACGT"] * 5])


@pytest.mark.parametrize(
    ("transformer", "message"),
    [
        (SequenceFeatures("AA"), "alphabet must"),
        (SequenceFeatures(word_length=9), "Lower it"),
        (MoleculeFeatures(radius=-1), "radius"),
    ],
)
def test_bad_parameters(transformer, message):
    with pytest.raises(ValueError, match=message):
        transformer.fit(["CCCC"])
