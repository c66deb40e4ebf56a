"""Turns scoreboards, breakdowns and rankings into readable tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from analysis.export.cells import (
    INTERVAL_NOTE,
    NO_VALUE,
    SIGNIFICANCE_NOTE,
    SPREAD_NOTE,
    Table,
    build_count_cells,
    build_score_cells,
)
from analysis.results import attributes
from analysis.results.metrics import get_metrics, get_text_metrics

SCORE_HEADING = "Score (95% interval)"
P_VALUE_COLUMN = "p_value_best"
"""An optional column of a scoreboard: the adjusted p-value of each model's F1 against the best model's."""
BEST_NOTE = "The best score is bold."
MARK_NOTE = f"Asterisks mark an F1 below the best, by paired tests with Holm's correction. {SIGNIFICANCE_NOTE}"
TIE_NOTE = "Models that share a letter do not differ significantly, by paired tests with Holm's correction."
_FIXED_LABELS = ("Table", "Rank", "Model", "Ties", "Runs", "Questions", "A", "B", "p")


def get_score_labels(frame: pd.DataFrame | None = None) -> dict[str, str]:
    """Return the label of each score column of the scoreboard `frame`, in display order."""
    text_labels = {name: metric.label for name, metric in get_text_metrics(frame).items()}
    return {
        **text_labels,
        **{f"HasAns_{name}": f"Answerable {label}" for name, label in text_labels.items()},
        "NoAns_f1": "Unanswerable",
        **{name: metric.label for name, metric in get_metrics(frame).items() if name not in text_labels},
    }


def build_score_table(frame: pd.DataFrame, by: Sequence[str] = (), *, all_scores: bool = False) -> Table:
    """Return the scoreboard or ranking `frame`, or the breakdown by the attributes `by`, with a row per row.

    Without `all_scores`, the table has the columns that fit a paper: the text metrics, and F1 by answerability.
    """
    columns: dict[str, object] = get_label_columns(frame, by)
    if "rank" in frame:
        columns["Rank"] = frame["rank"].tolist()
    columns["Model"] = frame["model"].tolist()
    key_column_count = len(columns)
    if "tie_groups" in frame:
        columns["Ties"] = frame["tie_groups"].tolist()
    has_groups = "runs" in frame and bool((frame["runs"] > 1).any())
    if has_groups:
        columns["Runs"] = frame["runs"].tolist()
    if "total" in frame:
        columns["Questions"] = build_count_cells(frame)
    names = list(get_text_metrics(frame))
    if frame.reindex(columns=["HasAns_f1", "NoAns_f1"]).notna().any().all():
        names += ["HasAns_f1", "NoAns_f1"]
    for name, label in get_score_labels(frame).items():
        if name in frame and (all_scores or name in names):
            p_value_column = P_VALUE_COLUMN if name == "f1" else ""
            metric = get_metrics(frame)[name.removeprefix("HasAns_").removeprefix("NoAns_")]
            is_best = find_best_rows(frame[name] * (1 if metric.higher_is_better else -1), frame[list(by)])
            columns[label] = build_score_cells(
                frame, name, p_value_column=p_value_column, is_best=is_best, is_percentage=metric.is_fraction
            )
    if "harness_score" in frame:
        columns["Harness score"] = build_score_cells(frame, "harness_score")
    notes = {
        INTERVAL_NOTE: True,
        SPREAD_NOTE: has_groups,
        BEST_NOTE: frame["model"].nunique() > 1,
        MARK_NOTE: P_VALUE_COLUMN in frame,
        TIE_NOTE: "tie_groups" in frame,
    }
    return Table(pd.DataFrame(columns), tuple(filter(notes.get, notes)), key_column_count=key_column_count)


def build_dataset_table(scoreboards: Mapping[str, pd.DataFrame]) -> Table:
    """Return a row per score and model, and a column per data set. `scoreboards` is keyed by data set name."""
    tables = {name: build_score_table(scoreboard) for name, scoreboard in scoreboards.items()}
    labels = [metric.label for metric in get_text_metrics(next(iter(scoreboards.values()))).values()]
    blocks = {
        label: pd.concat({name: table.frame.set_index("Model")[label] for name, table in tables.items()}, axis=1)
        for label in (*labels, "Questions")
    }
    matrix = pd.concat(blocks, names=[SCORE_HEADING, "Model"]).fillna(NO_VALUE)
    notes = dict.fromkeys(note for table in tables.values() for note in table.notes if note != INTERVAL_NOTE)
    return Table(matrix.reset_index(allow_duplicates=True), tuple(notes), key_column_count=2)


def transpose_score_table(table: Table) -> Table:
    """Return the scoreboard `table` with a column per model."""
    frame = table.frame.set_index("Model").T.reset_index(names=SCORE_HEADING, allow_duplicates=True)
    return Table(frame, tuple(note for note in table.notes if note == SPREAD_NOTE), table.title)


def build_points_lost_table(frame: pd.DataFrame) -> Table:
    columns = {"Error kind": frame["kind"].tolist(), "Model": frame["model"].tolist()}
    scores = {"Questions": build_count_cells(frame), "F1 points lost": build_score_cells(frame, "points")}
    return Table(pd.DataFrame({**columns, **scores}), (INTERVAL_NOTE,), key_column_count=2)


def get_label_columns(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, object]:
    """Return the attribute columns `names` of `frame`, keyed by labels that no other column of a table has."""
    reserved_labels = {*_FIXED_LABELS, *get_score_labels(frame).values()}
    columns: dict[str, object] = {}
    for name in names:
        label = attributes.get_attribute(name).label
        columns[f"{label} (attribute)" if label in reserved_labels or label in columns else label] = frame[
            name
        ].tolist()
    return columns


def find_best_rows(scores: pd.Series, labels: pd.DataFrame) -> pd.Series:
    """Return which of `scores` are the highest among the rows with equal `labels`. A row on its own is not."""
    scores = scores.reset_index(drop=True).round(9)
    keys = [column.to_numpy() for _, column in labels.items()] or [np.zeros(len(scores))]
    grouped_scores = scores.groupby(keys, dropna=False)
    return (scores == grouped_scores.transform("max")) & (grouped_scores.transform("count") > 1)
