"""Each storage behind the one protocol, and a file that is full, locked or shared."""

import _thread
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
import warnings
from contextlib import closing
from json import JSONDecodeError

import numpy as np
import pytest
from helpers import manifold
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer
from sklearn_lvbo._search.objectives.outcome import Outcome
from sklearn_lvbo._search.parts import choose_space
from sklearn_lvbo._search.space.point import Point
from sklearn_lvbo._search.study.database import Database
from sklearn_lvbo._search.study.sqlite import open_storage

X = manifold(noise=0.01)[:60]
POINT = Point(X[7], "catalogue", np.array([1.0, 2.0]), 7)


def objective(sample):
    return float(sample @ sample)


@pytest.fixture
def plane():
    return LatentBayesOptimizer(PCA(2), n_iter=7, random_state=0).fit(X)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.db"


@pytest.fixture(params=["memory", "file"])
def storage(request, path, plane):
    space, _ = choose_space(plane._options(None, None, X))
    return open_storage(path if request.param == "file" else None, 5, space, {})


def test_storage_keeps_trials_outcomes_and_leases(storage):
    with storage.write() as contents:
        contents.append(POINT)
        contents.append(POINT)
    with storage.write() as contents:
        contents.update(0, outcome=Outcome(np.inf, "ValueError: no"))
        contents.update(1, owner="run-3", deaths=1)
    failed, pending = storage.read().records
    assert [(r.owner, r.deaths) for r in (failed, pending)] == [("", 0), ("run-3", 1)]
    assert failed.outcome == Outcome(np.inf, "ValueError: no") and pending.outcome is None
    assert (pending.point.key, pending.point.row, storage.seed) == (POINT.key, 7, 5)


def test_storage_forgets_a_transaction_that_raised(storage):
    with storage.write() as contents:
        contents.append(POINT)
    with pytest.raises(KeyboardInterrupt), storage.write() as contents:
        contents.update(0, outcome=Outcome(1.0))
        contents.append(POINT)
        raise KeyboardInterrupt
    assert [record.state for record in storage.read().records] == ["pending"]


@pytest.fixture
def disk(monkeypatch):
    """A switch that makes every change to a stored row fail as on a full disk."""

    class Disk(sqlite3.Connection):
        full = False

        def execute(self, statement, values=()):
            if Disk.full and statement.startswith(("UPDATE", "INSERT OR REPLACE")):
                error = sqlite3.OperationalError("database or disk is full")
                error.sqlite_errorcode = sqlite3.SQLITE_FULL
                raise error
            return super().execute(statement, values)

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, factory=Disk, **k))
    return Disk


def test_a_full_disk_loses_no_value_of_a_batch(plane, path, disk):
    values = []

    def filling(sample):
        values.append(objective(sample))
        disk.full = len(values) > 5
        return values[-1]

    with pytest.raises(OSError, match="disk is full") as caught:
        plane.minimize(filling, storage=path, batch_size=4)
    result = caught.value.result
    assert result.func_vals.tolist() == values and len(values) == 8
    assert "disk is full" in result.message and "3 finished values are not in" in result.message


def test_a_study_saves_a_kept_value_once_there_is_room(plane, path, disk):
    study = plane.create_study(path)
    (trial,) = study.ask()
    disk.full = True
    with pytest.raises(OSError, match="disk is full") as caught:
        study.tell(trial, 1.5)
    assert caught.value.result.fun == study.result().fun == 1.5
    disk.full = False
    study.ask()
    assert plane.create_study(path).trials[0].value == 1.5


def test_threads_share_a_budget(plane, path):
    calls = []
    together = threading.Barrier(3, timeout=60)
    met = threading.local()

    def slow(sample):
        if not getattr(met, "all", False):  # each holds a trial while the others look for work
            met.all = True
            together.wait()
        calls.append(sample.tobytes())
        return objective(sample)

    filters = list(warnings.filters)
    options = {"target": plane.minimize, "args": [slow], "kwargs": {"storage": path}}
    threads = [threading.Thread(**options) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(calls) == len(set(calls)) == plane.create_study(path).result().nfev == 12
    assert warnings.filters == filters


HOLDERS = {
    "minimize": "plane.minimize(lambda x: print(flush=True) or input(), storage=sys.argv[2])",
    "ask": "study = plane.create_study(sys.argv[2]); study.ask(); print(flush=True); input()",
}


@pytest.mark.parametrize(("holder", "deaths"), [("minimize", 1), ("ask", 0)])
def test_only_a_live_process_keeps_its_trial(plane, path, tmp_path, holder, deaths):
    (tmp_path / "model").write_bytes(pickle.dumps(plane))
    code = f"import pickle, sys; plane = pickle.load(open(sys.argv[1], 'rb')); {HOLDERS[holder]}"
    command = [sys.executable, "-c", code, tmp_path / "model", path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        assert plane.minimize(objective, storage=path).trials[0].state == "pending"
        child.kill()
    assert plane.minimize(objective, storage=path).nfev == 12
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT deaths FROM trials WHERE id = 0").fetchall() == [(deaths,)]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["model", "study.db"]


def test_a_running_trial_is_kept_whatever_the_clock_and_the_host_name(plane, path, monkeypatch):
    def starts_another_run(sample):
        monkeypatch.setattr("socket.gethostname", lambda: "renamed")
        monkeypatch.setattr("time.time", lambda: 0.0)
        monkeypatch.setattr("psutil.Process.create_time", lambda self: 0.0)
        assert plane.minimize(objective, storage=path).nfev == 11
        return objective(sample)

    assert plane.minimize(starts_another_run, storage=path).nfev == 12


def test_minimize_takes_over_what_its_own_program_asked_for(plane, path):
    study = plane.create_study(path)
    study.ask(2)
    assert plane.minimize(objective, storage=path).nfev == len(study.trials) == 12


def test_an_owner_in_a_file_is_never_taken_for_a_path(plane, path, tmp_path):
    plane.create_study(path).ask()
    (tmp_path / "study.db-").mkdir()
    (other := tmp_path / "other.lock").touch()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE trials SET owner = '/../other'")
    assert plane.minimize(objective, storage=path).nfev == 12 and other.exists()


def test_an_interrupted_run_leaves_its_trial_to_others(plane, path):
    with pytest.raises(ZeroDivisionError):
        plane.minimize(lambda sample: 1 / 0, storage=path)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT state, owner FROM trials").fetchall() == [("pending", "")]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.slow
def test_a_sample_that_keeps_killing_the_process_fails_in_the_end(plane, path, tmp_path):
    fatal = plane.minimize(objective).samples[2, 0]
    (tmp_path / "model").write_bytes(pickle.dumps(plane))
    code = f"""if True:
        import os, pickle, sys
        plane = pickle.load(open(sys.argv[1], "rb"))
        func = lambda x: os._exit(9) if x[0] == {float(fatal)!r} else x @ x
        for _ in range(4):
            if not (child := os.fork()):
                plane.minimize(func, storage=sys.argv[2], batch_size=4)
                os._exit(0)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)"""
    command = [sys.executable, "-c", code, tmp_path / "model", path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["9", "9", "9", "0"]
    assert "died 2 times while evaluating trial 2" in done.stderr
    trials = plane.create_study(path).trials
    assert [trial.id for trial in trials if trial.state != "complete"] == [2]
    assert "died 3 times" in trials[2].error and len(trials) == 12


@pytest.mark.parametrize("error", [sqlite3.DatabaseError("mine"), JSONDecodeError("mine", "", 0)])
def test_a_constraints_own_error_is_not_blamed_on_the_file(plane, path, error):
    def constraint(sample):
        raise error

    with pytest.raises(type(error)) as caught:
        plane.minimize(objective, storage=path, constraints=constraint)
    assert caught.value is error


@pytest.fixture
def ctrl_c_works():
    """A process that a shell starts in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_works")
def test_ctrl_c_ends_a_wait_for_the_lock_and_keeps_the_value(plane, path):
    plane.create_study(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:

        def locking(sample):
            other.execute("BEGIN EXCLUSIVE")
            threading.Timer(0.3, _thread.interrupt_main).start()
            return 2.5

        # A wait that could not be interrupted would end in an OSError, ten minutes later.
        with pytest.raises(KeyboardInterrupt) as caught:
            plane.minimize(locking, storage=path)
    assert caught.value.result.func_vals.tolist() == [2.5]


def test_a_path_is_never_turned_into_a_uri(tmp_path, monkeypatch):
    """SQLite refuses the URI of a file on a Windows share."""
    opened = []
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **k: opened.append(path) or connect(path, **k)
    )
    with Database(f"/{tmp_path}/100% #1.db").transaction(write=True):
        assert opened == [tmp_path / "100% #1.db"]


def test_a_deleted_file_is_not_made_again(plane, path):
    study = plane.create_study(path)
    path.unlink()
    with pytest.raises(FileNotFoundError, match="is gone"):
        study.ask()
    assert not path.exists()


def test_too_many_trials_at_once_are_refused(plane):
    with pytest.raises(ValueError, match="At most 10,000"):
        plane.create_study().ask(10**9)
    assert len(plane.create_study(candidates=X[:4]).ask(10**9)) == 4
