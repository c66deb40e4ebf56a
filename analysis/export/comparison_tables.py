"""Turns paired comparisons and slices into readable tables."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from analysis.export.cells import (
    INTERVAL_NOTE,
    SIGNIFICANCE_NOTE,
    SPREAD_NOTE,
    PValue,
    Score,
    Table,
    build_count_cells,
    build_score_cells,
)
from analysis.export.score_tables import BEST_NOTE, get_label_columns
from analysis.results.metrics import get_metrics, get_p_value_column, get_text_metrics


def build_comparison_table(overall: pd.DataFrame, a: str, b: str) -> Table:
    """Return `overall`, the one-row comparison of the models `a` and `b`, with a row per metric."""
    [count] = build_count_cells(overall)
    rows = [
        [metric.label, count, *(cells[0] for cells in _build_paired_cells(overall, name, get_p_value_column(name)))]
        for name, metric in get_text_metrics(overall).items()
        if f"{name}_difference" in overall
    ]
    frame = pd.DataFrame(rows, columns=["Score", "Questions", a, b, "Difference", "p"])
    return Table(frame, _list_notes(overall, f"{a} minus {b}"))


def build_difference_table(
    frame: pd.DataFrame, a: str, b: str, by: Sequence[str] = (), *, all_scores: bool = False
) -> Table:
    """Return `frame`, the comparison of the models `a` and `b` by the attributes `by`, with a row per group.

    `all_scores` adds the difference in every text metric to that in F1.
    """
    columns = get_label_columns(frame, by) | {"Questions": build_count_cells(frame)}
    labels = (f"F1 of {a}", f"F1 of {b}", "F1 difference", "p")
    columns |= zip(labels, _build_paired_cells(frame, "f1", "p_value"), strict=True)
    for name, metric in get_text_metrics(frame).items():
        if all_scores and name != "f1":
            columns[f"{metric.label} difference"] = _build_paired_cells(frame, name, get_p_value_column(name))[2]
    return Table(pd.DataFrame(columns), _list_notes(frame, f"{a} minus {b}"), key_column_count=len(by))


def build_pair_table(frame: pd.DataFrame, by: Sequence[str] = ()) -> Table:
    """Return a row for each row of `frame`, which compares the pair of models in its columns `a` and `b`."""
    is_adjusted = "p_value_adjusted" in frame
    metrics = get_metrics(frame)
    name = next(name for name in metrics if f"{name}_difference" in frame)
    p_value_column = "p_value_adjusted" if is_adjusted else get_p_value_column(name)
    *_, differences, p_values = _build_paired_cells(frame, name, p_value_column)
    columns = get_label_columns(frame, by) | {"A": frame["a"].tolist(), "B": frame["b"].tolist()}
    columns |= {"Questions": build_count_cells(frame), f"{metrics[name].label} difference": differences}
    columns["Holm p" if is_adjusted else "p"] = p_values
    notes = ("Differences are A minus B, paired.", INTERVAL_NOTE, SIGNIFICANCE_NOTE)
    return Table(pd.DataFrame(columns), notes, key_column_count=len(by) + 2)


def build_slice_table(frame: pd.DataFrame) -> Table:
    """Return the slices that `find_slices` found."""
    columns: dict[str, object] = {"Slice": frame["description"].tolist(), "Questions": build_count_cells(frame)}
    name = frame.attrs.get("metric", "f1")
    metric = get_metrics(frame)[name]
    label = metric.label
    if "rate" in frame:
        name, label = "rate", "Rate (%)"
    elif f"{name}_difference" in frame:
        name, label = f"{name}_difference", f"{label} difference"
    columns[label] = build_score_cells(
        frame,
        name,
        signed=name.endswith("_difference"),
        p_value_column="p_value",
        is_percentage=metric.is_fraction or "rate" in frame,
    )
    columns["Corrected p"] = list(map(PValue, frame["p_value"]))
    note = f"p tests a slice against all questions, corrected for the search. {SIGNIFICANCE_NOTE}"
    return Table(pd.DataFrame(columns), (INTERVAL_NOTE, note))


def _build_paired_cells(
    frame: pd.DataFrame, name: str, p_value_column: str
) -> tuple[list[Score], list[Score], list[Score], list[PValue]]:
    """Return the cells of A's score, B's score, their difference and its p-value, for the metric `name`."""
    metric = get_metrics(frame)[name]
    advantages = frame[f"{name}_difference"].round(9) * (1 if metric.higher_is_better else -1)
    build_cells = partial(build_score_cells, frame, is_percentage=metric.is_fraction)
    return (
        build_cells(f"{name}_a", is_best=advantages >= 0),
        build_cells(f"{name}_b", is_best=advantages <= 0),
        build_cells(f"{name}_difference", signed=True, p_value_column=p_value_column),
        list(map(PValue, frame.reindex(columns=[p_value_column])[p_value_column])),
    )


def _list_notes(frame: pd.DataFrame, direction: str) -> tuple[str, ...]:
    spread_notes = [SPREAD_NOTE] if (frame.filter(["runs_a", "runs_b"]).to_numpy() > 1).any() else []
    return (f"Differences are {direction}, paired.", INTERVAL_NOTE, *spread_notes, BEST_NOTE, SIGNIFICANCE_NOTE)
