import psutil
import pytest

from sklearn_lvbo._core.numerics import memory


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/slurm/job_7/step_0", "slurm/job_7/memory.max"),
        ("5:cpu:/\n4:memory:/slurm/job_7/step_0", "memory/slurm/job_7/memory.limit_in_bytes"),
        ("0::/", "memory.max"),
    ],
)
def test_the_limit_of_any_enclosing_control_group_holds(membership, file, tmp_path, monkeypatch):
    (tmp_path / "slurm/job_7/step_0").mkdir(parents=True)
    (tmp_path / "slurm/job_7/step_0/memory.max").write_text("max\n")
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("1000000\n")
    (tmp_path / "own").write_text(membership)
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "own")
    assert memory.memory_limit() == 800000


def test_without_control_groups_the_machine_sets_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "absent")
    assert memory.memory_limit() == 0.8 * psutil.virtual_memory().total


def test_the_user_can_state_the_limit(monkeypatch):
    monkeypatch.setenv(memory.OVERRIDE, "5000")
    assert memory.memory_limit() == 5e12
    monkeypatch.setenv(memory.OVERRIDE, "8G")
    with pytest.raises(ValueError, match="number of gigabytes"):
        memory.memory_limit()
