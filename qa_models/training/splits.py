"""Loads the training and tuning splits."""

import random
from collections.abc import Mapping

import qa_data
from qa_data import Dataset, InputError, Progress
from qa_data.dataset import compute_passage_checksum
from qa_models.checkpoint.store import Checkpoint

MIN_LIMIT = 3
MIN_LIMITED_TUNING_SIZE = 200


def load_splits(
    data: str,
    tune_data: str | None,
    limit: int | None,
    seed: int,
    progress: Progress | None = None,
    base_checkpoint: Checkpoint | None = None,
    columns: Mapping[str, str] | None = None,
) -> tuple[Dataset, Dataset]:
    """Return the training and tuning datasets. `base_checkpoint` is the run's base model.

    `columns` maps roles to columns in `data` and `tune_data`, where those are files.
    """
    if data in ("dev", "dev-tune", "dev-report"):
        raise InputError(f"{data} is for scoring, and a model trained on it could not be scored. Use train or a file.")
    if tune_data in ("dev", "dev-report"):
        raise InputError(f"{tune_data} holds the questions that scores are reported on. Tune on dev-tune or a file.")
    if limit is not None and limit < MIN_LIMIT:
        raise InputError(f"--limit must be at least {MIN_LIMIT}, not {limit}.")
    training = _load_labeled_dataset(data, progress, columns)
    if tune_data or data in qa_data.TRAINING_NAMES:
        tuning = _load_labeled_dataset(tune_data or "dev-tune", progress, columns)
    else:
        training, tuning = _hold_out_passages(training, seed, base_checkpoint)
    if limit is not None:
        training = _limit_questions(training, limit, seed)
        tuning = _limit_questions(tuning, max(limit, MIN_LIMITED_TUNING_SIZE), seed)
    return training, tuning


def _limit_questions(data: Dataset, size: int, seed: int) -> Dataset:
    """Return `size` questions, sampled by passage. Job fingerprints cover them, so the sample must not change."""
    if size >= len(data):
        return data
    ranks = random.Random(seed).sample(range(len(data.passages)), len(data.passages))
    order = sorted(range(len(data)), key=lambda index: ranks[data.passages[data[index].context]])
    return data.subset(f"a sample of {data.name}", (data[index] for index in sorted(order[:size])))


def _load_labeled_dataset(spec: str, progress: Progress | None, columns: Mapping[str, str] | None) -> Dataset:
    data = qa_data.load(spec, progress, columns=None if spec in qa_data.DATASET_NAMES else columns)
    if not data.has_gold:
        raise InputError(f"{data.name} has no gold answers, and training needs them.")
    return data


def _hold_out_passages(data: Dataset, seed: int, base_checkpoint: Checkpoint | None) -> tuple[Dataset, Dataset]:
    """Hold out 10% of the passages: first the tuning passages of `base_checkpoint`, and never its training passages."""
    if len(data.passages) < 2:
        raise InputError(f"{data.name} has one passage, so none can be held out. Give --tune-data.")
    training_checksums = base_checkpoint.learnt_passages if base_checkpoint else set()
    tuning_checksums = set(base_checkpoint.tuning.passages.split()) if base_checkpoint else set()
    unseen = [passage for passage in data.passages if compute_passage_checksum(passage) not in training_checksums]
    if not unseen:
        raise InputError(
            f"The model was trained on every passage of {data.name}, so none can be held out. Give --tune-data."
        )
    held_out = {passage for passage in unseen if compute_passage_checksum(passage) in tuning_checksums}
    if len(held_out) == len(data.passages):
        held_out.clear()
    if training_checksums or not held_out:  # Without these checksums, only tuning passages are known to be unseen.
        candidates = [passage for passage in unseen if passage not in held_out]
        missing_count = max(1, len(data.passages) // 10) - len(held_out)
        held_out.update(random.Random(seed).sample(candidates, min(max(0, missing_count), len(candidates))))
    return (
        data.subset(data.name, (example for example in data if example.context not in held_out)),
        data.subset(f"held-out passages of {data.name}", (example for example in data if example.context in held_out)),
    )
