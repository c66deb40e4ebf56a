"""The data sets and models on which commands, functions and the app are timed."""

import json
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import qa_data
from analysis import Study
from qa_data import Dataset, Example, InputError
from qa_models import Prediction

NETWORK = "bidaf"


class Workload(NamedTuple):
    data: str
    models: list[str]
    """`NETWORK`, whose predictions are already cached or shipped, and then prediction files."""

    def open_study(self) -> Study:
        """Open the study and build its results, which fills the cache."""
        study = Study.open(self.data, self.models)
        study.results()
        return study


class _ReplayModel:
    """Has the cache key of `NETWORK`, and answers a copy of a dev question with its prediction for the original."""

    def __init__(self) -> None:
        self._dev_results = Study.open("dev", [NETWORK]).runs[NETWORK]
        self.info = self._dev_results.model.info

    def predict(self, examples: Sequence[Example]) -> list[Prediction | None]:
        indices = (self._dev_results.data.positions[example.id.rpartition("-")[0]] for example in examples)
        return [self._dev_results.get_prediction(index) for index in indices]


def get_reference_directory() -> Path:
    directory = Path(os.environ.get("SPANSCOPE_DATA", "")).resolve().parent
    if not (directory / "predictions").is_dir():
        raise InputError(f"Benchmarks need predictions/ and datasets/ in {directory}, the parent of SPANSCOPE_DATA.")
    return directory


def get_prediction_path(name: str) -> Path:
    return get_reference_directory() / "predictions" / f"{name}.json"


def write_dataset_copies(data: Dataset, copy_count: int, path: Path) -> str:
    """Write `copy_count` copies of `data`. Their texts differ in trailing spaces, so no cache entry is shared."""
    articles = []
    for copy_index in range(copy_count):
        padding = " " * copy_index
        paragraphs: dict[tuple[str, str], list[object]] = {}
        for example in data:
            answers = [{"text": answer.text, "answer_start": answer.start} for answer in example.answers or ()]
            entry = {"id": f"{example.id}-{copy_index}", "question": example.question + padding, "answers": answers}
            paragraphs.setdefault((example.title, example.context), []).append(entry | {"is_impossible": not answers})
        for (title, context), entries in paragraphs.items():
            articles.append({"title": title, "paragraphs": [{"context": context + padding, "qas": entries}]})
    return _write_json({"version": "v2.0", "data": articles}, path)


def _build_dev_workload(_directory: Path) -> Workload:
    return Workload("dev", [NETWORK, str(get_prediction_path("bert"))])


def _build_copied_workload(
    directory: Path, copy_count: int, prediction_names: Sequence[str], sample_size: int | None = None
) -> Workload:
    dev = qa_data.load("dev")
    data_path = write_dataset_copies(dev.sample(sample_size or len(dev)), copy_count, directory / "data.json")
    Study.open(data_path, [_ReplayModel()])  # Running the network on ten copies would take minutes.
    prediction_paths = []
    for name in prediction_names:
        answers = json.loads(get_prediction_path(name).read_bytes())
        copies = {
            f"{question_id}-{index}": text for index in range(copy_count) for question_id, text in answers.items()
        }
        prediction_paths.append(_write_json(copies, directory / "predictions" / f"{name}.json"))
    return Workload(data_path, [NETWORK, *prediction_paths])


def _build_covid_workload(directory: Path) -> Workload:
    data_path = get_reference_directory() / "datasets" / "covid-qa.json.gz"
    data = Study.open(data_path, [NETWORK]).data
    answers = {example.id: " ".join(example.gold_texts[0].split()[:5]) for example in data}
    return Workload(str(data_path), [NETWORK, _write_json(answers, directory / "first-words.json")])


def _write_json(content: object, path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return str(path)


WORKLOAD_BUILDERS: dict[str, Callable[[Path], Workload]] = {
    "200": partial(_build_copied_workload, copy_count=1, prediction_names=["bert"], sample_size=200),
    "dev": _build_dev_workload,
    "10x-dev": partial(_build_copied_workload, copy_count=10, prediction_names=["bert", "nlnet", "bidaf-elmo"]),
    "covid-qa": _build_covid_workload,
}
"""By name, a function that writes the workload's files to a directory."""
