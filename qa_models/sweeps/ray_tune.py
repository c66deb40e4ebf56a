"""Runs a sweep's trials on Ray Tune. Each trial runs the training loop of `spanscope train`."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from qa_data import InputError
from qa_models.checkpoint.store import RESUME_FILE
from qa_models.runtime.allocator import configure_allocator
from qa_models.runtime.ray_connection import Files, count_gpus, read_files, write_files
from qa_models.sweeps.plan import SweepPlan
from qa_models.sweeps.record import WINNER, SweepRecord, Trial

MAX_WINNER_CORES = 4
Report = Callable[[Trial, dict[str, Any]], None]


def run_sweep(plan: SweepPlan, record: SweepRecord, cores_per_trial: int, report: Report) -> None:
    """Run the waiting and failed trials of `record`, and then train the winner."""
    if record.winner is None:
        unfinished = [trial for trial in record.trials if trial.status in ("waiting", "failed")]
        _run_trials(plan, record, unfinished, cores_per_trial, plan.stop_early, report)
    if plan.full_epochs != 0:
        record.winner = record.winner or Trial(WINNER, record.get_best_trial().settings)
        record.save()
        if record.winner.status != "finished":
            _run_trials(plan, record, [record.winner], min(MAX_WINNER_CORES, _get_max_node_cores()), False, report)
        if record.winner.status == "failed":
            raise InputError(f"The winner failed in its full run: {record.winner.error}")


class _TrialArchive:
    """Stores each trial's files on the driver's node, so that any worker can resume it."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def read_trial(self, trial_name: str) -> Files:
        return read_files(self._directory / trial_name)

    def write_trial(self, trial_name: str, files: Files) -> None:
        write_files(self._directory / trial_name, files)


def _train_trial(config: dict[str, Trial], plan: SweepPlan, archive: Any, cores: int) -> None:
    from qa_models.training import output_directory, trainer

    configure_allocator()  # This function is the entry point of a Ray worker.
    trial = config["trial"]
    with tempfile.TemporaryDirectory() as temporary_path:
        directory, files = Path(temporary_path), ray.get(archive.read_trial.remote(trial.name))
        if RESUME_FILE in files:
            write_files(directory, files)
            try:
                output_directory.read_state(directory)
            except output_directory.DamagedRunError:  # A trial is seeded, so restarting it gives the same result.
                write_files(directory, {})
        synced_mtime, last_result = 0, {}

        def sync_and_report(status: trainer.Status) -> None:
            nonlocal synced_mtime, last_result
            if status.tuning_scores or (directory / RESUME_FILE).stat().st_mtime_ns != synced_mtime:
                synced_mtime = (directory / RESUME_FILE).stat().st_mtime_ns
                ray.get(archive.write_trial.remote(trial.name, read_files(directory)))
            if status.tuning_scores:
                last_result = {"epoch": status.epoch, **status.tuning_scores}
                if status.progress < 1:
                    tune.report(last_result)

        try:
            trainer.train(plan.build_job(trial), directory, cores=cores, report=sync_and_report, device=plan.device)
        except InputError as error:  # Deterministic, so unlike a worker crash it is not retried.
            tune.report({"epoch": 0, "nll": float("inf"), "failure": str(error)})
            return
        ray.get(archive.write_trial.remote(trial.name, read_files(directory)))
        tune.report(last_result | {"finished": True})


class _RecordCallback(tune.Callback):
    def __init__(self, record: SweepRecord, report: Report) -> None:
        self._record, self._report = record, report

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return tune.Callback, ()  # Tune pickles its callbacks, and `report` may reference a console.

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **_: Any) -> None:
        if "f1" in result and not result.get("finished"):
            self._report(trial.config["trial"], result)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        result = trial.last_result
        status = "failed" if "failure" in result else "finished" if result.get("finished") else "stopped early"
        self._record_status(trial, status, result.get("failure", ""))

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._record_status(trial, "failed", (str(trial.get_error()).strip().splitlines() or ["unknown"])[-1])

    def _record_status(self, tune_trial: Any, status: Any, error: str) -> None:
        trials = filter(None, (*self._record.trials, self._record.winner))
        trial = next(trial for trial in trials if trial.name == tune_trial.config["trial"].name)
        trial.status, trial.error = status, error
        self._record.save()
        self._report(trial, tune_trial.last_result)


def _run_trials(
    plan: SweepPlan, record: SweepRecord, trials: list[Trial], cores: int, stop_early: bool, report: Report
) -> None:
    if not trials:
        return
    if cores > _get_max_node_cores():
        raise InputError(
            f"No Ray node has {cores} cores; the largest has {_get_max_node_cores()}. Lower --cores-per-trial."
        )
    for trial in trials:
        trial.status, trial.error = "waiting", ""
    # `record` replaces Tune's logs, and the caller handles Ctrl+C.
    os.environ.update(TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", TUNE_DISABLE_SIGINT_HANDLER="1", RAY_AIR_NEW_OUTPUT="0")
    driver_node = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    archive = ray.remote(num_cpus=0, scheduling_strategy=driver_node, max_restarts=3, max_task_retries=3)(_TrialArchive)
    trainable = tune.with_parameters(
        _train_trial, plan=plan, archive=archive.remote(record.directory.resolve()), cores=cores
    )
    resources = {"cpu": cores, "gpu": min(1, count_gpus(plan.device))}
    scheduler = ASHAScheduler("epoch", "nll", "min", max_t=10**6, reduction_factor=2) if stop_early else None
    with tempfile.TemporaryDirectory() as storage_path:
        tune.Tuner(
            tune.with_resources(trainable, resources),
            param_space={"trial": tune.grid_search(trials)},
            tune_config=tune.TuneConfig(scheduler=scheduler, trial_dirname_creator=lambda trial: trial.trial_id),
            run_config=tune.RunConfig(
                storage_path=storage_path,
                verbose=0,
                callbacks=[_RecordCallback(record, report)],
                failure_config=tune.FailureConfig(max_failures=2),
            ),
        ).fit()
    if any(trial.status == "waiting" for trial in trials):
        raise KeyboardInterrupt


def _get_max_node_cores() -> int:
    return int(max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]))
