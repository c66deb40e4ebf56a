"""Applies the user's corrections to a data set and to scores. The source file and the official scores never change."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.labels.store import Labels
from analysis.results.coverage import normalize_results
from analysis.results.question_table import find_example_indices, join_gold_texts
from analysis.results.run_groups import assign_run_columns, expand_runs
from analysis.results.schema import require_columns
from analysis.results.study import describe_missing_gold, require_gold
from analysis.statistics.scores import scoreboard
from qa_data import Dataset, Example, InputError

_SCORE_COLUMNS = ["total", *(f"{name}{suffix}" for name in ("f1", "exact") for suffix in ("", "_low", "_high"))]
CORRECTED_COLUMNS = ["corrections", *(f"corrected_{name}" for name in _SCORE_COLUMNS)]
"""The columns that `compute_corrected_scores` adds to the official ones."""


def correct_dataset(labels: Labels) -> Dataset:
    """Return a copy of `labels.data` with the corrected gold answers, and without the excluded questions."""
    data = labels.data
    if not data.has_gold:
        raise InputError(f"{data.name}: {describe_missing_gold(data)}")
    changes = _collect_changes(labels)
    examples = (changes.get(index, example) for index, example in enumerate(data))
    return replace(data, name=f"{data.name} (corrected)", examples=tuple(filter(None, examples)), parent=None)


def list_corrections(labels: Labels) -> pd.DataFrame:
    """Return a row per reviewed question, in file order. `corrected_answers` is NaN for an excluded question."""
    data, rows = labels.data, []
    for question_id, correction in labels.read_corrections().items():
        index = data.positions[question_id]
        example, corrected = data[index], correction.apply(data[index])
        answers = (join_gold_texts(example), corrected and join_gold_texts(corrected))
        rows.append((question_id, index, example.question, correction.decision, *answers))
    columns = ["id", "row", "question", "decision", "gold_answers", "corrected_answers"]
    return pd.DataFrame(rows, columns=columns).sort_values("row", ignore_index=True)


def compute_corrected_scores(results: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Return a row per model: the official `total`, `f1` and `exact`, and the same with the prefix `corrected_`.

    `corrections` counts the scored questions that are corrected or excluded. The frame is empty if there is none.
    """
    require_gold(results)
    empty_frame = pd.DataFrame(columns=["model", *_SCORE_COLUMNS, *CORRECTED_COLUMNS])
    if not (changes := _collect_changes(labels)):
        return empty_frame
    results = normalize_results(results)
    require_columns(results, "prediction", "exact", "f1")
    example_indices, is_scored = find_example_indices(results, labels.data), results["scored"].to_numpy()
    is_changed = np.isin(example_indices, list(changes)) & is_scored
    if not is_changed.any():
        return empty_frame
    is_excluded = np.isin(example_indices, [index for index, example in changes.items() if example is None])
    corrected = scoreboard(_rescore_answers(results, labels.data, changes).assign(scored=is_scored & ~is_excluded))
    official = scoreboard(results)[["model", *_SCORE_COLUMNS]]
    counts = results.loc[is_changed, "model"].value_counts().reindex(official["model"], fill_value=0)
    return official.assign(corrections=counts.to_numpy()).join(corrected[_SCORE_COLUMNS].add_prefix("corrected_"))


def _rescore_answers(results: pd.DataFrame, data: Dataset, changes: Mapping[int, Example | None]) -> pd.DataFrame:
    """Return `results` with `exact` and `f1` against the gold in `changes`. Its other columns stay official."""
    runs = expand_runs(results)
    example_indices, scores = find_example_indices(runs, data), runs[["exact", "f1"]].to_numpy(copy=True)  # (rows, 2)
    rows = np.flatnonzero(np.isin(example_indices, list(changes)))
    for row, index, prediction in zip(rows, example_indices[rows], runs["prediction"].take(rows), strict=True):
        if (example := changes[index]) and isinstance(prediction, str):  # A missing prediction keeps its score.
            scores[row] = data.metrics[index].score(prediction, example.gold_texts)
    return assign_run_columns(results, {"exact": scores[:, 0], "f1": scores[:, 1]})


def _collect_changes(labels: Labels) -> dict[int, Example | None]:
    """Map the index of each example that a correction changes to the corrected example, or to None if excluded."""
    data, changes = labels.data, {}
    for question_id, correction in labels.read_corrections().items():
        index = data.positions[question_id]
        if (corrected := correction.apply(data[index])) != data[index]:
            changes[index] = corrected
    return changes
