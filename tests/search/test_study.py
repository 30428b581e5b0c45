"""Ask and tell, and the study file."""

import os
import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from helpers import manifold, run_python
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer

X = manifold(noise=0.01)[:60]


def objective(sample):
    return float(np.sum((sample - 0.1) ** 2))


def advance(study, steps):
    for _ in range(steps):
        (trial,) = study.ask()
        study.tell(trial, objective(trial.sample))
    return study


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a study? #1.db"


@pytest.fixture(params=["memory", "file"])
def study(request, optimizer, path):
    return optimizer.create_study(path if request.param == "file" else None)


def test_study_and_minimize_are_one_loop(study, optimizer):
    assert advance(study, 20).result().x_iters == optimizer.minimize(objective).x_iters


def test_pending_trials_are_distinct_and_may_be_told_in_any_order(study):
    assert not study.result().success
    trials = advance(study, 6).ask(3) + study.ask(2)
    assert [trial.id for trial in trials] == [6, 7, 8, 9, 10]
    assert pdist([trial.latent for trial in trials]).min() > 0.05
    study.tell(10, np.float32(2))
    study.tell(trials[0], np.nan)
    study.tell(np.int64(8), np.array([-1]))
    table = pd.DataFrame(study.trials)
    assert table.state[6:].tolist() == ["failed", "pending", "complete", "pending", "complete"]
    assert table.value[[8, 10]].tolist() == [-1, 2] and table["sample"][0].shape == (12,)
    assert study.result().nfev == 9 and repr(study).startswith(
        "Study(8 complete, 1 failed, 2 pending)"
    )


def test_a_correction_is_as_if_the_value_had_been_right(study, optimizer):
    right = advance(optimizer.create_study(), 5)
    trial = advance(study, 4).ask()[0]
    study.tell(trial, -1000)
    study.result()
    with pytest.warns(UserWarning, match="corrected from -1000"):
        study.tell(trial.id, objective(trial.sample))
    np.testing.assert_array_equal(study.ask()[0].latent, right.ask()[0].latent)


@pytest.mark.parametrize(
    ("which", "value"),
    [
        (5, 1.0),
        (-1, 1.0),
        ("0", 1.0),
        (0.0, 1.0),
        (0, "1.5"),
        (0, None),
        (0, [1, 2]),
        (0, 1j),
        (0, True),
    ],
)
def test_a_bad_tell_changes_nothing(study, which, value):
    study.ask()
    with pytest.raises((TypeError, ValueError), match=r"\bid\b|real number"):
        study.tell(which, value)
    assert [trial.state for trial in study.trials] == ["pending"]


def test_another_studys_trial_is_refused(study, optimizer):
    study.ask()
    with pytest.raises(ValueError, match="another study"):
        study.tell(optimizer.set_params(random_state=1).create_study().ask()[0], 1)


def test_observation_outside_the_bounds(optimizer):
    study = optimizer.set_params(bounds=[(-0.5, 0.5)] * 2).create_study()
    far = X[np.abs(optimizer.embedding_).max(axis=1).argmax()]
    assert np.abs(study.add(far, -0.1).latent).max() > 1
    result = advance(study, 8).result()
    np.testing.assert_array_equal(result.best_sample, far)
    assert result.nfev == 8 and np.abs(result.x_iters[1:]).max() <= 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("options", "candidates"),
    [
        ({}, None),
        ({}, X),
        ({"surrogate": "bayesian_gplvm", "distance": "hellinger", "reencode": True}, None),
    ],
)
def test_reopened_study_continues_as_if_uninterrupted(optimizer, path, options, candidates):
    optimizer.set_params(**options)
    whole = optimizer.create_study(candidates=candidates)
    for study in (whole, optimizer.create_study(path, candidates=candidates)):
        study.add(X[3], objective(X[3]))
        study.tell(study.ask(2)[1], np.inf)
    for seed in range(4):  # the file's seed prevails
        optimizer.set_params(random_state=seed)
        reopened = advance(optimizer.create_study(path, candidates=candidates), 3)
    assert reopened.result().x_iters == advance(whole, 12).result().x_iters
    assert reopened.trials[2].value == np.inf


def test_minimize_resumes_without_paying_twice(optimizer, path):
    calls, start = [], {"x0": X[:2], "y0": [5, 6]}

    def crashing(sample):
        calls.append(sample)
        return objective(sample) if len(calls) != 9 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        optimizer.minimize(crashing, storage=path, **start)
    resumed = optimizer.minimize(crashing, storage=path, **start)
    assert len(calls) == 21
    np.testing.assert_array_equal(
        resumed.func_vals, optimizer.minimize(objective, **start).func_vals
    )


def test_another_reducer_reencodes_and_says_so(optimizer, path):
    old = advance(optimizer.create_study(path), 8).result()
    other = LatentBayesOptimizer(PCA(3), random_state=0).fit(X)
    with pytest.warns(UserWarning, match="8 stored trials.*re-encoded"):
        new = advance(other.create_study(path), 4).result()
    np.testing.assert_array_equal(new.samples[:8], old.samples)
    np.testing.assert_array_equal(new.func_vals[:8], old.func_vals)
    np.testing.assert_allclose(new.x_iters, other.reducer_.transform(new.samples), atol=1e-9)
    with pytest.raises(ValueError, match=r"\(12,\).*\(5,\)"):
        other.fit(X[:, :5]).create_study(path)


def flip_a_sample_byte(path):
    content = bytearray(path.read_bytes())
    content[content.index(execute(path, "SELECT sample FROM trials")[2][0])] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("id,value\n" * 200), "not a study file"),
        (lambda path: path.write_text("x"), "not a study file"),
        (
            lambda path: (path.unlink(), execute(path, "CREATE TABLE trials (x)")),
            "not a study file",
        ),
        (lambda path: execute(path, "PRAGMA user_version = 99"), "newer format version 99"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "damaged"),
        (lambda path: execute(path, "DROP TABLE trials"), "damaged"),
        (lambda path: execute(path, "DELETE FROM trials WHERE id = 1"), "damaged"),
        (flip_a_sample_byte, "damaged at trial 2"),
    ],
)
def test_unusable_file_is_refused_and_left_alone(optimizer, path, spoil, message):
    advance(optimizer.create_study(path), 4)
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        optimizer.create_study(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("storage", [":memory:", 3])
def test_storage_that_names_no_file(optimizer, storage):
    with pytest.raises(ValueError, match="None for a study in memory"):
        optimizer.create_study(storage)


def test_values_as_a_database_or_numpy_gives_them(optimizer):
    study = optimizer.create_study(noisy=np.False_)
    for trial, value in zip(study.ask(2), [Decimal("1.5"), np.array([2])], strict=True):
        study.tell(np.int64(trial.id), value)
    assert study.result().func_vals.tolist() == [1.5, 2.0]


@pytest.mark.slow
def test_two_processes_share_a_budget(optimizer, path, tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps(optimizer))
    code = """if True:
        import pickle, sys, time
        optimizer, calls = pickle.load(open(sys.argv[1], "rb")), []
        print(flush=True), input()
        func = lambda sample: calls.append(time.sleep(0.1)) or sample @ sample
        optimizer.minimize(func, storage=sys.argv[2])
        print(len(calls))"""
    command, pipes = [sys.executable, "-c", code, tmp_path / "model", path], subprocess.PIPE
    workers = [subprocess.Popen(command, stdin=pipes, stdout=pipes, bufsize=0) for _ in range(2)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.write(b"\n")
    counts = [int(worker.communicate(timeout=120)[0]) for worker in workers]
    assert sum(counts) == 20 and min(counts) > 0
    assert len(np.unique(optimizer.create_study(path).result().x_iters, axis=0)) == 20


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
@pytest.mark.slow
def test_sigkill_at_twenty_random_moments_loses_nothing(optimizer, path, tmp_path):
    # With many initial points, nearly all of the child's time goes on writing.
    (tmp_path / "model").write_bytes(pickle.dumps(optimizer.set_params(n_initial_points=10**6)))
    code = """
        import os, pickle, random, signal, sys, time
        optimizer = pickle.load(open(sys.argv[1], "rb"))
        random.seed(0)
        for _ in range(20):
            ready, announce = os.pipe()
            if not (child := os.fork()):
                study = optimizer.create_study(sys.argv[2])
                for step in range(10**5):
                    trial = study.ask()[0]
                    study.tell(trial, value := float(trial.sample.sum()))
                    os.write(1, f"{trial.id} {value!r}\\n".encode())
                    step or os.write(announce, b".")
                os._exit(0)
            os.close(announce), os.read(ready, 1)
            time.sleep(random.uniform(0, 0.05))
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
    """
    accepted = [line.split() for line in run_python(code, tmp_path / "model", path).splitlines()]
    trials = optimizer.create_study(path).trials
    assert len(accepted) >= 20
    assert all(trials[int(number)].value == float(value) for number, value in accepted)
