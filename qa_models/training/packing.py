"""Builds the compressed copy of a checkpoint that is shipped."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from qa_data import Dataset, InputError
from qa_models.checkpoint.card import write_card
from qa_models.checkpoint.store import HISTORY_FILE, RESUME_FILE, VECTORS_FILE, Checkpoint, ThresholdTuning
from qa_models.checkpoint.stored_predictions import write_stored_predictions
from qa_models.checkpoint.weights import compress_weights, decompress_weights
from qa_models.network.predictor import Predictor
from qa_models.training.validation import Validation


def pack_checkpoint(
    source: Path, output_directory: Path, tuning_data: Dataset, report_data: Dataset, tune: bool = True
) -> Checkpoint:
    """Compress the weights in `source`, and score `tuning_data` and `report_data` for the card.

    The threshold is tuned on `tuning_data` if `tune` is set, and is otherwise 0. The predictions on the data set that
    `report_data` is a subset of are stored too. Everything runs in fp32.
    """
    if (source / RESUME_FILE).exists():
        raise InputError(f"The run in {source} has not finished. Resume it first.")
    if output_directory.exists() and (output_directory.is_file() or any(output_directory.iterdir())):
        raise InputError(f"{output_directory} is not empty. Choose another directory.")
    original = Checkpoint.open(source)
    weights = original.read_weights()
    compressed = compress_weights(weights)
    rounded_weights = decompress_weights(compressed)
    predictor = Predictor(
        original.network,
        rounded_weights,
        original.read_vectors(),
        "fp32",
        reranker_config=original.second_reader,
        reranking=original.reranking,
    )
    tuning_validation, report_validation = Validation(predictor, tuning_data), Validation(predictor, report_data)
    tuning = tuning_validation.tune_threshold() if tune else ThresholdTuning(0.0, "", "")
    label = f"{report_data.name}, at its threshold"
    report_scores = {label: report_validation.compute_scores(tuning.threshold)}
    if not all(np.array_equal(tensor, rounded_weights[name]) for name, tensor in weights.items()):
        unrounded = Validation(Predictor.from_checkpoint(original, "fp32"), report_data)
        report_scores[f"{label}, unrounded and in fp32"] = unrounded.compute_scores(tuning.threshold)
    if tune:
        report_scores[f"{report_data.name}, at threshold 0"] = report_validation.compute_scores(0)
    record = original.training | {
        "questions_per_core_second": report_validation.questions_per_core_second,
        "tuning_scores": tuning_validation.compute_scores(tuning.threshold),
        "report_scores": report_scores,
    }
    packed = replace(original, directory=output_directory, tuning=tuning, training=record).save(compressed)
    for name in (HISTORY_FILE, VECTORS_FILE):
        if (source / name).is_file():
            shutil.copyfile(source / name, output_directory / name)
    write_card(packed)

    examples = [*tuning_data, *report_data]
    scored_inputs = {(example.question, example.context) for example in examples}
    remaining = [example for example in report_data.root if (example.question, example.context) not in scored_inputs]
    predictions = [*tuning_validation.predictions, *report_validation.predictions]
    predictions += predictor.predict(remaining) if remaining else []
    inputs = ((example.question, example.context) for example in (*examples, *remaining))
    by_input = dict(zip(inputs, predictions, strict=True))
    ordered = [by_input[example.question, example.context] for example in report_data.root]
    write_stored_predictions(packed, report_data.root, ordered)
    return packed
