"""Recognizes an analysis frame by its columns, so that a sorted, filtered or extended one is recognized too."""

import re
from dataclasses import replace

import pandas as pd

from analysis.export.cells import Table, build_score_cells
from analysis.export.comparison_tables import (
    build_comparison_table,
    build_difference_table,
    build_pair_table,
    build_slice_table,
)
from analysis.export.score_tables import build_points_lost_table, build_score_table
from analysis.results.metrics import get_metrics

_STRUCTURAL_COLUMNS = (
    "model|a|b|where|total|missing|runs(_[ab])?|rank|tie_groups|harness_score|p_value(_adjusted|_best)?"
    "|both_exact|only_[ab]|neither"
)


def tabulate_frame(frame: pd.DataFrame) -> Table:
    """Return the readable table of a scoreboard, breakdown, ranking, comparison, slice search or `points_lost`.

    A text column that the user added to scores or comparisons labels the rows, and a numeric one is appended.
    Any other frame keeps its columns.
    """
    columns = set(frame.columns)
    if frame.empty or len(columns) < len(frame.columns):
        return Table(frame)
    if {"description", "total", "p_value", "f1_low"} <= columns:
        return build_slice_table(frame)
    if {"kind", "model", "total", "points", "points_low"} <= columns and "share" not in columns:
        return build_points_lost_table(frame)
    metrics = get_metrics(frame)
    metric_pattern = f"({'|'.join(map(re.escape, metrics))})(_a|_b|_difference)?(_low|_high|_spread|_p_value)?"
    known_pattern = re.compile(f"(HasAns_|NoAns_)?({_STRUCTURAL_COLUMNS}|{metric_pattern})")
    extra_names = [name for name in frame.columns if not known_pattern.fullmatch(str(name))]
    by = [name for name in extra_names if isinstance(name, str) and not pd.api.types.is_numeric_dtype(frame[name])]
    if {"a", "b", "total"} <= columns and any(f"{name}_difference_low" in columns for name in metrics):
        table = _tabulate_comparison(frame, by)
    elif "model" in columns and any({name, f"{name}_low"} <= columns for name in metrics):
        table = build_score_table(frame, by)
    else:
        return Table(frame)
    return _append_columns(table, frame[[name for name in extra_names if name not in by]])


def _tabulate_comparison(frame: pd.DataFrame, by: list[str]) -> Table:
    pairs = frame[["a", "b"]].drop_duplicates().to_numpy().tolist()
    if len(pairs) > 1 or "p_value_adjusted" in frame or "f1_difference" not in frame:
        return build_pair_table(frame, by)
    [(a, b)] = pairs
    return build_difference_table(frame, a, b, by) if by or len(frame) > 1 else build_comparison_table(frame, a, b)


def _append_columns(table: Table, extra: pd.DataFrame) -> Table:
    """Append the columns of `extra`, each joined with its `_low` and `_high` columns. One row is repeated to fit."""
    frame = table.frame.copy()
    estimate_names = [name for name in extra.columns if {f"{name}_low", f"{name}_high"} <= set(extra.columns)]
    bound_names = {f"{name}{suffix}" for name in estimate_names for suffix in ("_low", "_high")}
    for name, column in extra.items():
        if name not in bound_names:
            cells = build_score_cells(extra, str(name)) if name in estimate_names else column.tolist()
            frame.insert(len(frame.columns), name, cells * (len(frame) // len(extra)), allow_duplicates=True)
    return replace(table, frame=frame)
