import json
from dataclasses import replace
from pathlib import Path

import pytest

from qa_data import InputError
from qa_models.sweeps.plan import SweepPlan
from qa_models.sweeps.record import SweepRecord
from tests.qa_models.isolated_python import run_isolated
from tests.qa_models.training.jobs import build_job


def test_cluster_recovers_a_killed_worker_and_matches_one_process(tmp_path):
    process = run_isolated(Path(__file__).with_name("two_node_cluster.py"), tmp_path)
    assert json.loads(process.stdout.splitlines()[-1]) == {
        "nodes": 2,
        "killed": True,
        "statuses": ["finished", "finished"],
        "same weights as train": True,
        "same answers as one process": True,
    }


def test_local_sweep_stops_a_bad_trial_survives_a_failed_one_and_trains_the_winner(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 1}')  # Sequential trials make ASHA deterministic.
    options = "--data demo --limit 24 --recipe default --set hidden_size=8 --set batch_size=4 --device cpu"
    options += " --space learning_rate=0.01,1e-9,1e30 --stop-early --epochs 2 --full-epochs 3"
    process = run_isolated("-m", "spanscope", "sweep", "bidaf", *options.split(), "--out", tmp_path / "sweep")
    assert "no longer finite" in " ".join(process.stdout.split())  # The table wraps its cells.
    record = SweepRecord.open(tmp_path / "sweep")
    assert [(trial.status, len(record.read_validations(trial))) for trial in (*record.trials, record.winner)] == [
        ("finished", 2),
        ("stopped early", 1),
        ("failed", 0),
        ("finished", 3),
    ]
    assert record.winner.settings == {"learning_rate": "0.01"}


def test_resumed_sweep_runs_only_waiting_and_failed_trials(demo, tmp_path, monkeypatch):
    """tests/test_stored_formats.py resumes a partly trained trial on Ray."""
    ray_tune = pytest.importorskip("qa_models.sweeps.ray_tune", reason="needs Ray, which has no build for Python 3.15")
    plan = SweepPlan(build_job(demo), "default", {}, [{"seed": str(seed)} for seed in range(4)], 1, 0)
    record = plan.open_record(tmp_path)
    for trial, status in zip(record.trials, ("finished", "failed", "stopped early", "waiting"), strict=True):
        trial.status = status
    record.save()

    scheduled = []
    monkeypatch.setattr(ray_tune, "_run_trials", lambda plan, record, trials, *_: scheduled.extend(trials))
    ray_tune.run_sweep(plan, plan.open_record(tmp_path), 1, print)
    assert [trial.name for trial in scheduled] == ["trial-02", "trial-04"]
    with pytest.raises(InputError, match="holds another sweep"):
        replace(plan, trial_epochs=2).open_record(tmp_path)
    assert SweepRecord.open(tmp_path) == record
