"""Examples, dataset readers, the SQuAD download, tokenization and metrics."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from qa_data import squad
from qa_data.dataset import Answer, Dataset, Example
from qa_data.errors import InputError
from qa_data.io.memory import copy_object, is_collection
from qa_data.logs import find_log
from qa_data.readers import read_dataset
from qa_data.squad import DownloadError, Progress

__all__ = [
    "DATASET_NAMES",
    "TRAINING_NAMES",
    "Answer",
    "DataInput",
    "Dataset",
    "DownloadError",
    "Example",
    "InputError",
    "Progress",
    "load",
    "resolve_dataset_path",
]

TRAINING_NAMES = ("train", "train-balanced")
DATASET_NAMES = ("dev", "dev-report", "dev-tune", *TRAINING_NAMES, "demo")
DEFAULT_OBJECT_NAME = "data"

type DataInput = str | os.PathLike[str] | Iterable[Any]
"""A name, a path, a `Dataset`, a DataFrame, a Hugging Face data set, a list of dicts, or parsed JSON."""


def resolve_dataset_path(spec: str | Path, progress: Progress | None = None) -> Path:
    """Return the file for `spec`, which is one of `DATASET_NAMES` or a path. SQuAD is downloaded on first use."""
    if spec == "demo":
        return Path(__file__).with_name("demo.json")
    if spec in DATASET_NAMES:
        return squad.download_if_missing(squad.TRAIN if spec in TRAINING_NAMES else squad.DEV, progress)
    path = Path(spec).expanduser()
    if not (path.is_file() or find_log(path)):
        raise InputError(f"No data set '{spec}'. Give a file path, or one of: {', '.join(DATASET_NAMES)}.")
    return path


def load(
    spec: DataInput = "dev",
    progress: Progress | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    scorer: str | None = None,
    name: str | None = None,
) -> Dataset:
    """Load a dataset.

    Args:
        spec: One of `DATASET_NAMES`, a file path, or a Python object with the content of such a file.
        progress: Called with the completed fraction of a download, if one is needed.
        columns: The column name or dotted JSON path by role, overriding inference. Ignored for `DATASET_NAMES`.
        scorer: One of `qa_data.metrics.SCORER_NAMES`. None selects each question's metric by its script.
        name: Replaces the default name.
    """
    if not (columns is None or isinstance(columns, Mapping)):
        raise InputError(f"`columns` must map roles to column names, as in {{'answer': 'gold'}}, not {columns!r:.40}.")
    columns = {role: str(column) for role, column in (columns or {}).items()}  # A frame's labels can be integers.
    if isinstance(spec, Dataset):
        dataset = spec
    elif isinstance(spec, str | os.PathLike):
        dataset = _load_file(spec if isinstance(spec, str) else Path(spec), progress, columns, scorer)
    elif is_collection(spec):
        dataset = read_dataset(copy_object(spec, name or DEFAULT_OBJECT_NAME), columns)
    else:
        raise InputError(
            f"The data set {spec!r:.40} has the type {type(spec).__name__}. Give a name, a path, a DataFrame, "
            "a list of dicts or a Hugging Face Dataset."
        )
    return (replace(dataset, name=name) if name else dataset).with_scorer(scorer)


def _load_file(
    spec: str | Path, progress: Progress | None, columns: Mapping[str, str] | None, scorer: str | None
) -> Dataset:
    path = resolve_dataset_path(spec, progress)
    if spec not in DATASET_NAMES:
        return read_dataset(path, columns)
    name, dataset = str(spec), read_dataset(path).with_scorer(scorer)
    if name == "dev-report":
        return dataset.subset(name, (example for example in dataset if example.title in squad.REPORT_ARTICLES))
    if name == "dev-tune":
        return dataset.subset(name, (example for example in dataset if example.title not in squad.REPORT_ARTICLES))
    if name == "train-balanced":
        contexts = {example.context for example in dataset if not example.answers}
        return dataset.subset(name, (example for example in dataset if example.context in contexts))
    return replace(dataset, name=name)
