"""Batches on other processes, and what can go wrong there."""

import os
import sys
import threading
import traceback
import types
import warnings
from contextlib import contextmanager

import numpy as np
import pytest
from helpers import manifold
from joblib import parallel_config
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_lvbo import LatentBayesOptimizer

X, TARGETS = np.split(manifold(noise=0.01), [60])


@pytest.fixture
def plane():
    return LatentBayesOptimizer(PCA(2), n_iter=3, n_jobs=2, random_state=0).fit(X)


def total(sample):
    return sample.sum()


def fatal_at(trial):
    """An objective that ends its process at one trial's sample."""
    fatal = trial.sample
    return lambda sample: os._exit(1) if np.array_equal(sample, fatal) else sample.sum()


def test_batches_run_in_other_processes_with_the_same_result(plane):
    parent = os.getpid()
    parallel = plane.minimize(lambda x: x.sum() if os.getpid() != parent else np.nan, batch_size=4)
    serial = plane.set_params(n_jobs=None).minimize(total, batch_size=4)
    np.testing.assert_array_equal(parallel.func_vals, serial.func_vals)


@pytest.mark.parametrize("holds_a_lock", [False, True])
def test_an_exception_that_does_not_pickle_still_arrives(plane, holds_a_lock):
    class MeshError(Exception):
        def __init__(self, cell, reason):
            super().__init__(f"cell {cell} is {reason}")
            self.lock = threading.Lock() if holds_a_lock else None

    def mesher(sample):
        if sample[0] > 0:
            raise MeshError(4, "inverted")
        return sample.sum()

    result = plane.minimize(mesher, batch_size=4, on_error="record")
    assert {trial.error for trial in result.trials} == {None, "MeshError: cell 4 is inverted"}
    with pytest.raises(RuntimeError if holds_a_lock else MeshError, match="cell 4") as caught:
        plane.minimize(mesher, batch_size=4)
    assert "in mesher" in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("on_error", ["raise", "record"])
def test_a_module_that_workers_cannot_import_is_named(plane, monkeypatch, on_error):
    module = types.ModuleType("lab_notebook")
    exec("def cost(x): return x[0]", vars(module))
    monkeypatch.setitem(sys.modules, "lab_notebook", module)
    with pytest.raises(ImportError, match=r"'lab_notebook'.*n_jobs=1") as caught:
        plane.minimize(module.cost, batch_size=2, on_error=on_error)
    assert [trial.state for trial in caught.value.result.trials] == ["pending"] * 2


@pytest.mark.slow
def test_a_sample_that_kills_its_worker(plane, tmp_path):
    func = fatal_at(plane.create_study().ask(2)[1])
    options = {"batch_size": 2, "storage": tmp_path / "study.db"}
    with pytest.raises(
        RuntimeError, match=r"Trial 1 killed its worker.*on_error='record'"
    ) as caught:
        plane.minimize(func, **options)
    assert caught.value.result.nfev == 1
    result = plane.minimize(func, on_error="record", **options)
    assert [trial.id for trial in result.trials if trial.state != "complete"] == [1]


@contextmanager
def dask_cluster():
    distributed = pytest.importorskip("distributed")
    dask = pytest.importorskip("dask")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(
            n_workers=2, scheduler_kwargs={"dashboard": False}, **options
        ) as cluster,
        distributed.Client(cluster),
        parallel_config("dask", wait_for_workers_timeout=60),  # a busy machine restarts them slowly
    ):
        yield


@pytest.mark.slow
def test_dask_cluster(plane):
    plane.set_params(n_jobs=None)
    serial = plane.minimize(total, batch_size=4)
    serial_latents = plane.transform(TARGETS[:3])
    parent = os.getpid()
    with dask_cluster():
        plane.set_params(n_jobs=-1)
        result = plane.minimize(
            lambda x: x.sum() if os.getpid() != parent else np.nan, batch_size=4
        )
        Z = plane.transform(TARGETS[:3])
        killed = plane.minimize(fatal_at(serial.trials[1]), batch_size=2, on_error="record")
    np.testing.assert_array_equal(result.func_vals, serial.func_vals)
    np.testing.assert_allclose(Z, serial_latents, atol=1e-9)
    assert [trial.id for trial in killed.trials if trial.state != "complete"] == [1]


@pytest.mark.parametrize("reducer", ["pca", "gp"])
def test_threads_leave_nothing_global_changed(plane, optimizer, reducer):
    model = plane if reducer == "pca" else optimizer.set_params(n_iter=3)
    with threadpool_limits(2, "blas"), parallel_config("threading"):
        before = list(warnings.filters), threadpool_info()
        Z = model.set_params(n_jobs=4).transform(TARGETS)
        assert (warnings.filters, threadpool_info()) == before
    np.testing.assert_allclose(Z[:2], model.set_params(n_jobs=1).transform(TARGETS[:2]))
