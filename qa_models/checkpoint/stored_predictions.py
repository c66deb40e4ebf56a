"""Predictions that are stored beside a checkpoint's weights, as offsets and scores with no text."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from qa_data import Dataset
from qa_data.storage import hash_values, write_atomically
from qa_data.text.tokens import tokenize
from qa_models.checkpoint.store import Checkpoint
from qa_models.decoding import N_BEST_SIZE
from qa_models.interface import Prediction
from qa_models.precomputed import PrecomputedPredictions

FORMAT_VERSION = 1
PREDICTIONS_FILE = "dev-predictions.safetensors"


def write_stored_predictions(checkpoint: Checkpoint, data: Dataset, predictions: Sequence[Prediction]) -> None:
    """Store the fp32 `predictions` of `checkpoint`, one for each example of `data`, in its directory."""
    offsets = np.zeros((len(data), N_BEST_SIZE, 2), np.int32)
    probabilities = np.zeros((len(data), N_BEST_SIZE), np.float32)
    for index, prediction in enumerate(predictions):
        for rank, span in enumerate(prediction.candidates):
            offsets[index, rank], probabilities[index, rank] = (span.start or 0, span.end or 0), span.probability or 0
    answer_lengths = [min((len(tokenize(text).words) for text in example.gold_texts), default=0) for example in data]
    tensors = {
        "offsets": offsets.astype(np.min_scalar_type(offsets.max())),
        "probabilities": probabilities,
        "no_answer_scores": np.array([prediction.no_answer_score for prediction in predictions], np.float32),
        "answer_lengths": np.array(answer_lengths, np.min_scalar_type(max(answer_lengths))),
    }
    metadata = _build_key(checkpoint, data) | {"gold": data.gold_fingerprint, "checksum": _hash_tensors(tensors)}
    write_atomically(_get_path(checkpoint), safetensors.numpy.save(tensors, metadata))


def read_stored_predictions(checkpoint: Checkpoint, data: Dataset) -> PrecomputedPredictions | None:
    """Return None unless the file is intact and was written for this `checkpoint` and `data`."""
    try:
        with safe_open(_get_path(checkpoint), "numpy") as file:
            metadata = file.metadata() or {}
            if not _build_key(checkpoint, data).items() <= metadata.items():
                return None
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
    except OSError, SafetensorError:
        return None
    if _hash_tensors(tensors) != metadata.get("checksum"):
        return None
    return PrecomputedPredictions(**tensors, gold_fingerprint=metadata["gold"])


def _get_path(checkpoint: Checkpoint) -> Path:
    return checkpoint.directory / PREDICTIONS_FILE


def _build_key(checkpoint: Checkpoint, data: Dataset) -> dict[str, str]:
    return {"format_version": str(FORMAT_VERSION), "model": checkpoint.fingerprint, "data": data.fingerprint}


def _hash_tensors(tensors: dict[str, np.ndarray]) -> str:
    return hash_values([(name, zlib.crc32(tensors[name].tobytes())) for name in sorted(tensors)])
