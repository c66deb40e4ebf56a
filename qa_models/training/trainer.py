"""The training loop."""

import json
import math
import platform
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch.utils.tensorboard import SummaryWriter

from qa_data import InputError, Progress
from qa_data.storage import write_atomically
from qa_models.checkpoint.card import write_card
from qa_models.checkpoint.store import HISTORY_FILE, VECTORS_FILE, Checkpoint
from qa_models.checkpoint.weights import Weights
from qa_models.network.inputs import TokenizedDataset
from qa_models.network.predictor import Predictor
from qa_models.network.reranking_config import DEFAULT_RERANKING
from qa_models.runtime.allocator import release_freed_memory
from qa_models.runtime.cpu import CORE_COUNT
from qa_models.runtime.device import select_device
from qa_models.training import batches
from qa_models.training.base_model import RerankerBase, WarmStart
from qa_models.training.job import TrainingJob
from qa_models.training.output_directory import (
    TENSORBOARD_DIRECTORY,
    RunState,
    finish_run,
    open_output_directory,
    remove_staged_run,
    save_state,
)
from qa_models.training.train_step import Learner
from qa_models.training.validation import Validation

STEPS_PER_RECORD = 100
SECONDS_BETWEEN_SAVES = 60


class Status(NamedTuple):
    progress: float
    epoch: float
    loss: float
    questions_per_second: float
    seconds_left: float
    tuning_scores: dict[str, float] | None
    """None unless the step ended with a validation."""


def train(
    job: TrainingJob,
    directory: Path,
    overwrite: bool = False,
    cores: int = CORE_COUNT,
    report: Callable[[Status], None] = lambda status: None,
    should_stop: Callable[[], bool] = lambda: False,
    report_preparation: Progress | None = None,
    device: str = "auto",
) -> bool:
    """Train `job` into `directory`, resuming an unfinished run there. Returns False if `should_stop` ended it.

    `report_preparation` receives the progress of building a reranker's excerpts, before the first step.
    With `overwrite`, the model in `directory` is replaced only when the new run has finished.
    """
    device = select_device(device).type
    with open_output_directory(directory, job.fingerprint, overwrite) as (run_directory, state, tensors):
        dataset = TokenizedDataset(job.training, job.vectors, batches.WINDOW_TOKENS, batches.WINDOW_OVERLAP)
        if isinstance(job.base_model, RerankerBase):
            excerpts = job.base_model.build_excerpts(
                dataset, job.recipe.precision, cores, report_preparation, should_stop, device
            )
            if excerpts is None:
                return False
            dataset = excerpts
        run = _TrainingRun(job, dataset, run_directory, state, cores, device)
        run.learner.load_state(tensors)
        if overwrite and run_directory != directory:
            remove_staged_run(directory)
        run.save_state()
        if job.custom_vectors:
            write_atomically(run_directory / VECTORS_FILE, job.custom_vectors.to_bytes())
        with SummaryWriter(run_directory / TENSORBOARD_DIRECTORY, purge_step=state.step + 1) as writer:
            while run.progress < 1:
                if should_stop():
                    run.save_state()
                    return False
                report(run.run_step(writer))
        finish_run(directory, run_directory)
        return True


class _TrainingRun:
    def __init__(
        self,
        job: TrainingJob,
        dataset: TokenizedDataset,
        directory: Path,
        state: RunState,
        cores: int,
        device: str,
    ) -> None:
        self.job, self.dataset, self.directory, self.state = job, dataset, directory, state
        self.targets = batches.build_targets(self.dataset)
        if not self.targets:
            raise InputError(
                f"No answer in {job.training.name} is text from its passage, so there is nothing to learn."
            )
        self.steps_per_epoch = math.ceil(len(self.targets) / job.recipe.batch_size)
        self.learner = Learner(job.network, job.vectors.size, job.recipe, cores, device)
        if isinstance(job.base_model, WarmStart):
            self.learner.load_weights(job.base_model.weights)
        self._epoch, self._batches = -1, [list(self.targets)]
        self._last_save_time = time.monotonic()

    @property
    def progress(self) -> float:
        recipe = self.job.recipe
        if recipe.minutes:
            return self.state.seconds / (60 * recipe.minutes)
        return self.state.step / (recipe.epochs * self.steps_per_epoch)

    def run_step(self, writer: SummaryWriter) -> Status:
        state, recipe = self.state, self.job.recipe
        start_time, core_start_time = time.monotonic(), time.process_time()
        epoch, batch_index = divmod(state.step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch = epoch
            self._batches = batches.build_epoch_batches(
                self.dataset, list(self.targets), recipe.batch_size, recipe.seed, epoch
            )
        batch = {feature: self.targets[feature] for feature in self._batches[batch_index]}
        learning_rate = recipe.compute_learning_rate(state.step, epoch, self.progress)
        state.recent_losses.append(self.learner.run_step(self.dataset, batch, state.step, learning_rate))
        state.step += 1
        state.seconds += time.monotonic() - start_time
        state.core_seconds += time.process_time() - core_start_time

        epochs, loss, scores = state.step / self.steps_per_epoch, fmean(state.recent_losses), None
        ends_epoch = batch_index + 1 == self.steps_per_epoch or self.progress >= 1
        if ends_epoch or state.step % STEPS_PER_RECORD == 0:
            record = {"train_nll": loss, "learning_rate": learning_rate}
            if ends_epoch:
                scores = self._validate_and_save()
                record |= {f"tune_{name}": value for name, value in scores.items()}
            for name, value in record.items():
                writer.add_scalar(name, value, state.step)
            state.history.append({"step": state.step, "epoch": epochs, **record})
            state.recent_losses.clear()
            history = self.job.base_model.merge_history(state.history) if self.job.base_model else state.history
            write_atomically(self.directory / HISTORY_FILE, json.dumps(history).encode())
        if time.monotonic() - self._last_save_time > SECONDS_BETWEEN_SAVES and self.progress < 1:
            self.save_state()
            release_freed_memory()
        progress = min(1.0, self.progress)
        speed = epochs * len(self.targets) / state.seconds
        return Status(progress, epochs, loss, speed, state.seconds * (1 - progress) / progress, scores)

    def save_state(self) -> None:
        save_state(self.directory, self.state, self.learner.get_state())
        self._last_save_time = time.monotonic()

    def _validate_and_save(self) -> dict[str, float]:
        job, state, learner = self.job, self.state, self.learner
        start_time = time.monotonic()
        base_model, weights = job.base_model, learner.get_weights()
        preset, network, reranker_config = job.preset, job.network, None
        if base_model:
            preset = base_model.checkpoint.preset
            network, reranker_config, weights = base_model.combine_networks(network, weights)
        reranking = base_model.checkpoint.reranking if isinstance(base_model, WarmStart) else DEFAULT_RERANKING
        predictor = Predictor(
            network,
            weights,
            job.vectors,
            job.recipe.precision,
            learner.cores,
            reranker_config,
            reranking,
            learner.device.type,
        )
        validation = Validation(predictor, job.tuning)
        tuning = validation.tune_threshold()
        scores = validation.compute_scores(tuning.threshold)
        if job.recipe.keep == "last" or scores["f1"] >= state.best_f1:
            state.best_f1 = scores["f1"]
            record = self._build_record(weights, validation, scores)
            record = base_model.merge_record(record) if base_model else record
            checkpoint = Checkpoint(
                self.directory,
                preset,
                network,
                job.vectors_sha256,
                tuning,
                record,
                reranker_config,
                reranking=reranking,
            )
            write_card(checkpoint.save(weights))
        if self.progress < 1:  # Validation counts toward a time budget, but only a training step may exhaust it.
            budget = 60 * job.recipe.minutes if job.recipe.minutes else math.inf
            state.seconds = min(state.seconds + time.monotonic() - start_time, math.nextafter(budget, 0))
        return scores

    def _build_record(self, weights: Weights, validation: Validation, scores: dict[str, float]) -> dict[str, Any]:
        job, state, learner = self.job, self.state, self.learner
        is_cuda = learner.device.type == "cuda"
        processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        return {
            "data": job.training.name,
            "questions": len(job.training),
            "recipe": asdict(job.recipe),
            "epochs": round(state.step / self.steps_per_epoch, 2),
            "parameters": sum(tensor.size for tensor in weights.values()),
            "minutes": round(state.seconds / 60, 1),
            "core_minutes": round(state.core_seconds / 60, 1),
            "device": learner.device.type,
            "hardware": torch.cuda.get_device_name() if is_cuda else processor,
            "number_format": str(learner.dtype).removeprefix("torch."),
            "questions_per_core_second": validation.questions_per_core_second,
            "tuning_scores": scores,
            "learnt_passages": job.training_passage_checksums,
        }
