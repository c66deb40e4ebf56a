"""Formats analysis frames for display, in the command line, the app and reports."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from analysis.export import comparison_tables, score_tables
from analysis.export.cells import NO_ANSWER as NO_ANSWER
from analysis.export.cells import NO_VALUE as NO_VALUE
from analysis.export.cells import NumericCell, Score, Table, Verbatim, build_count_cells, build_score_cells
from analysis.export.cells import format_interval as format_interval
from analysis.export.cells import format_number as format_number
from analysis.export.cells import format_p_value as format_p_value
from analysis.export.excerpts import truncate_text as truncate_text
from analysis.export.frame_tables import tabulate_frame
from analysis.export.score_tables import get_score_labels as get_score_labels
from analysis.results import attributes
from analysis.results.metrics import get_text_metrics
from analysis.training.sweeps import SETTING_PREFIX

NO_SLICES = "No slice stands out by more than chance would give, over all the slices tried."
MAX_REPLY_LENGTH = 300
"""Characters of a raw reply in a display table. The CSV export is not shortened to this."""


def format_with_interval(frame: pd.DataFrame, name: str, signed: bool = False) -> list[str]:
    """Return each value of the column `name`, followed by the interval in its `_low` and `_high` columns."""
    return list(map(str, build_score_cells(frame, name, signed=signed)))


def format_p_phrase(value: float) -> str:
    return f"p {format_p_value(value)}" if value < 0.001 else f"p = {format_p_value(value)}"


def format_counts(frame: pd.DataFrame) -> list[str]:
    """Return each row's `total`, followed by its `missing` count unless that is zero."""
    return list(map(str, build_count_cells(frame)))


def format_answer(text: object) -> str:
    return (text or NO_ANSWER) if isinstance(text, str) else "(no prediction)"


def format_table(table: pd.DataFrame | Table) -> pd.DataFrame:
    """Return the readable table of an analysis frame, or `table` itself, as plain text for the screen."""
    if isinstance(table, Table):
        return table.frame.map(_format_plain_cell).infer_objects()
    return format_table(tabulate_frame(table))


def format_score_table(frame: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Format `frame`, which is a scoreboard or a ranking, or a breakdown by the attributes `by`."""
    return format_table(score_tables.build_score_table(frame, by, all_scores=True)).set_axis(frame.index)


def format_harness_suffix(record: Mapping[Hashable, Any]) -> str:
    """Return the harness's score in the scoreboard row `record` as a phrase to append, or "" if it has none."""
    score = record.get("harness_score")
    return "" if score is None or pd.isna(score) else f", harness score {format_number(score)}"


def format_difference_table(frame: pd.DataFrame, a: str, b: str, by: Sequence[str] = ()) -> pd.DataFrame:
    """Format `frame`, the comparison of the models `a` and `b` grouped by the attributes `by`."""
    table = comparison_tables.build_difference_table(frame, a, b, by, all_scores=True)
    return format_table(table).set_axis(frame.index)


def format_contingency_table(overall: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    [row] = overall.to_dict("records")
    columns = {f"{b} right": [row["both_exact"], row["only_b"]], f"{b} wrong": [row["only_a"], row["neither"]]}
    return pd.DataFrame({"Exact match": [f"{a} right", f"{a} wrong"], **columns})


def format_comparison(overall: pd.DataFrame, a: str, b: str) -> str:
    [row] = overall.to_dict("records")
    if row["p_value"] >= 0.05:
        return f"These {row['total']:,} questions cannot tell {a} from {b}."
    better, worse = (a, b) if row["f1_difference"] > 0 else (b, a)
    return f"{better} is better than {worse} by {abs(row['f1_difference']):.1f} F1 on these {row['total']:,} questions."


def format_points_lost_table(frame: pd.DataFrame) -> pd.DataFrame:
    return format_table(score_tables.build_points_lost_table(frame)).set_axis(frame.index)


def format_slice_table(frame: pd.DataFrame) -> pd.DataFrame:
    return format_table(comparison_tables.build_slice_table(frame)).set_axis(frame.index)


def format_sweep_settings(table: pd.DataFrame) -> pd.DataFrame:
    setting_columns = [name for name in table.columns if name.startswith(SETTING_PREFIX)]
    return table[setting_columns].rename(columns=lambda name: name.removeprefix(SETTING_PREFIX))


def format_sweep_table(table: pd.DataFrame) -> pd.DataFrame:
    return format_table(tabulate_sweep(table))


def tabulate_sweep(table: pd.DataFrame) -> Table:
    scores: dict[str, Any] = {}
    for label, name, sign, digit_count in (
        ("NLL", "tune_nll", -1, 3),
        ("F1", "tune_f1", 1, 1),
        ("EM", "tune_exact", 1, 1),
    ):
        is_best = score_tables.find_best_rows(sign * table[name].astype(float), table[[]])
        scores[label] = [
            replace(cell, digit_count=digit_count) for cell in build_score_cells(table, name, is_best=is_best)
        ]
    display_table = format_sweep_settings(table).assign(
        Epochs=table["epoch"].fillna(0).map("{:g}".format), **scores, Status=table["status"]
    )
    display_table.insert(0, "Trials", table["trials"])
    return Table(display_table)


def format_example_table(rows: pd.DataFrame, *leading_columns: str) -> pd.DataFrame:
    """Format `rows` of a results frame as a list of questions, with `leading_columns` first.

    Raw replies, tags and notes get a column only if some row has one. `exact` gets none, because the outcome shows it.
    """
    columns = {
        "Model" if name == "model" else attributes.get_attribute(name).label: rows[name] for name in leading_columns
    }
    columns["Question"] = rows["question"]
    if "gold_answers" in rows:
        columns["Gold answers"] = rows["gold_answers"].map(format_answer)
    columns["Prediction"] = rows["prediction"].map(format_answer)
    if "reply" in rows and rows["reply"].notna().any():
        columns["Raw reply"] = rows["reply"].fillna("").map(lambda text: truncate_text(text, MAX_REPLY_LENGTH))
    if "f1" in rows:
        columns |= {metric.label: rows[name] for name, metric in get_text_metrics().items() if name != "exact"}
        columns["Outcome"] = rows["kind"].astype(object)
    if "stability" in rows and rows["stability"].notna().any():
        columns["Stability"] = rows["stability"].astype(object)
    for label, name in (("Tags", "tags"), ("Note", "note")):
        if name in rows and (rows[name] != "").any():
            columns[label] = rows[name]
    return pd.DataFrame(columns)


def _format_plain_cell(cell: object) -> object:
    if isinstance(cell, Score):
        return str(replace(cell, mark=""))
    return str(cell) if isinstance(cell, NumericCell | Verbatim) else cell
