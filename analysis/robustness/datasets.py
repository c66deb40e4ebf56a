"""The same models on several data sets."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

import pandas as pd

import qa_data
from analysis.export.cells import Table
from analysis.export.score_tables import build_dataset_table
from analysis.results.attributes import deduplicate_names
from analysis.results.coverage import MissingPolicy
from analysis.results.model_loading import ModelInputs, load_models
from analysis.results.study import ProgressBars, Study, describe_missing_gold
from analysis.results.thresholds import ThresholdOverrides, resolve_thresholds
from analysis.statistics.scores import scoreboard
from qa_data import Dataset, InputError
from qa_models import Model, Settings
from qa_models.interface import NoOverlapError


def open_dataset_studies(
    datasets: Sequence[Dataset],
    models: Mapping[str, Model],
    progress: ProgressBars = lambda _label: nullcontext(),
    settings: Settings | None = None,
) -> list[Study]:
    """Return a study per data set. Each omits the prediction files that cover only the other data sets."""
    overlap_error_counts: Counter[str] = Counter()

    def count_overlap_error(name: str, error: NoOverlapError) -> None:
        overlap_error_counts[name] += 1
        if overlap_error_counts[name] == len(datasets):
            raise error

    studies = [Study.from_models(data, models, progress, count_overlap_error, settings) for data in datasets]
    for study in studies:
        if not study.runs:
            raise InputError(
                f"No model has a prediction for {study.data.name}. Add one that has, or remove that data set."
            )
    return studies


def score_datasets(
    datasets: Iterable[qa_data.DataInput],
    models: ModelInputs,
    settings: Settings | None = None,
    thresholds: ThresholdOverrides = None,
    missing: MissingPolicy = "shared",
) -> pd.DataFrame:
    """Return the scoreboards of `models` on all `datasets` as one frame, with the further column `data`."""
    if isinstance(datasets, str | os.PathLike | Dataset | pd.DataFrame):  # Iterating one data set gives no data sets.
        datasets = [datasets]
    settings = settings or Settings()
    loaded = [
        data if isinstance(data, Dataset) else qa_data.load(data, columns=dict(settings.columns)) for data in datasets
    ]
    models_by_name = load_models(models, settings)
    if not loaded:
        raise InputError("Give at least one data set.")
    names = deduplicate_names([data.name for data in loaded])
    for index, data in enumerate(loaded):
        if not data.has_gold:
            raise InputError(f"{data.name}: {describe_missing_gold(data)}")
        loaded[index] = data if data.name == names[index] else replace(data, name=names[index])
    resolve_thresholds(dict.fromkeys(models_by_name), thresholds)  # Rejects unknown names before any model runs.
    return pd.concat(
        [
            scoreboard(compute_scoring_results(study, thresholds, missing)).assign(data=study.data.name)
            for study in open_dataset_studies(loaded, models_by_name, settings=settings)
        ],
        ignore_index=True,
    )


def compute_scoring_results(study: Study, thresholds: ThresholdOverrides, missing: MissingPolicy) -> pd.DataFrame:
    """Return the results of `study` without attributes. `thresholds` may name models that it omits."""
    if isinstance(thresholds, Mapping):
        thresholds = {name: threshold for name, threshold in thresholds.items() if name in study.runs}
    return study.results(thresholds, attributes=False, missing=missing)


def tabulate_datasets(scores: pd.DataFrame) -> Table:
    """Return the model × data set table of `scores`, a frame from `score_datasets`."""
    groups = scores.groupby("data", sort=False)
    return build_dataset_table({str(name): rows.reset_index(drop=True) for name, rows in groups})
