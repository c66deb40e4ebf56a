"""Paired comparison of two models on the questions that both predict."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.results.metrics import copy_metric_attrs, get_p_value_column, get_text_metrics, list_metric_columns
from analysis.results.run_groups import RUN_RESULTS
from analysis.results.schema import require_attributes, require_columns
from analysis.results.study import require_gold, select_model_rows
from analysis.selection import filters, groups
from analysis.statistics.intervals import ClusteredEstimator
from analysis.statistics.metric_estimates import (
    count_runs_by_cell,
    estimate_metric,
    estimate_metric_difference,
    measure_run_variation,
)
from qa_data import InputError
from qa_data.metrics import METRICS_BY_NAME

CELLS = {"both_exact": (1, 1), "only_a": (1, 0), "only_b": (0, 1), "neither": (0, 0)}
"""The cells of the contingency table, each with the `exact` of A and of B."""


def pair(results: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    """Return the scored rows of `a`, with the prediction, metrics and kind of `b` in columns ending in `_b`."""
    paired = join_pair_with_missing(results, a, b)
    return paired if paired["scored"].all() else paired[paired["scored"]]


def join_pair_with_missing(results: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    """Return `pair` including the unscored rows. `missing` marks the questions that either model lacks."""
    rows_a, rows_b = (select_model_rows(results, name, keep_missing=True) for name in (a, b))
    for name, rows in ((a, rows_a), (b, rows_b)):
        check_unique_questions(name, rows["question_key"])
    indices = pd.Index(rows_b["question_key"]).get_indexer(pd.Index(rows_a["question_key"]))
    indices_a, indices_b = np.flatnonzero(indices >= 0), indices[indices >= 0]
    is_missing = rows_a["missing"].to_numpy()[indices_a] | rows_b["missing"].to_numpy()[indices_b]
    is_scored = rows_a["scored"].to_numpy()[indices_a] & rows_b["scored"].to_numpy()[indices_b]
    if not is_scored.any():
        raise build_no_overlap_error(a, b)
    names = ("prediction", *list_metric_columns(True, results), "kind", "right", RUN_RESULTS)
    columns_b = {f"{name}_b": rows_b[name].array.take(indices_b) for name in names if name in results}
    return rows_a.take(indices_a).assign(missing=is_missing, scored=is_scored, **columns_b)


def check_unique_questions(model: str, question_keys: pd.Series) -> None:
    if not question_keys.is_unique:
        raise InputError(
            f"The model '{model}' has several rows for one question, so rows cannot be paired. "
            "Give the models of concatenated results distinct names."
        )


def build_no_overlap_error(a: str, b: str) -> InputError:
    return InputError(f"{a} and {b} have no question in common here, so they cannot be compared.")


def compare(
    results: pd.DataFrame, a: str, b: str, by: str | Sequence[str] = (), edges: groups.Edges | None = None
) -> pd.DataFrame:
    """Return `a` minus `b` with intervals, p-values and the counts of `CELLS`: one row, or one per group of `by`."""
    require_gold(results)
    require_columns(results, "passage_key", *get_text_metrics(results))
    paired = join_pair_with_missing(results, a, b)
    codes, labels = groups.group_results(paired, by, edges)
    is_scored, is_missing = paired["scored"].to_numpy(), paired["missing"].to_numpy()
    scores = compute_paired_scores(paired if is_scored.all() else paired[is_scored], codes[is_scored], len(labels))
    bound_columns = groups.find_model_dependent_columns(results, labels.columns.drop("where").tolist())
    where = [groups.bind_filters_to_model(texts, a, bound_columns) for texts in labels["where"]]
    columns = pd.DataFrame(scores | {"missing": np.bincount(codes[is_missing], minlength=len(labels))})
    frame = pd.concat([labels.assign(where=pd.Series(where, dtype=object), a=a, b=b), columns], axis=1)
    return copy_metric_attrs(frame[frame["total"] > 0].reset_index(drop=True), results)


def compute_paired_scores(paired: pd.DataFrame, group_codes: np.ndarray, group_count: int) -> dict[str, np.ndarray]:
    """Return columns of shape (group_count,). `paired` has `passage_key`, and `x` and `x_b` for each text metric.

    With `run_results` and `run_results_b`, the intervals and p-values include the variation between runs.
    """
    metrics = get_text_metrics(paired)
    require_columns(paired, "passage_key", *metrics)
    estimator = ClusteredEstimator(paired["passage_key"], group_codes, group_count)
    columns: dict[str, np.ndarray] = {"total": estimator.totals}
    if RUN_RESULTS in paired:
        columns["runs_a"] = count_runs_by_cell(paired, group_codes, group_count)
        columns["runs_b"] = count_runs_by_cell(paired, group_codes, group_count, "_b")
    for name, metric in metrics.items():
        scores_a, scores_b = paired[name].to_numpy(), paired[f"{name}_b"].to_numpy()
        runs_a, runs_b = (measure_run_variation(estimator, paired, name, suffix) for suffix in ("", "_b"))
        columns |= estimate_metric(estimator, f"{name}_a", metric, scores_a, runs_a)
        columns |= estimate_metric(estimator, f"{name}_b", metric, scores_b, runs_b)
        difference_columns, p_values = estimate_metric_difference(
            estimator, f"{name}_difference", metric, scores_a - scores_b, runs_a, runs_b
        )
        columns |= difference_columns | {get_p_value_column(name): p_values}
    for cell in CELLS:
        columns[cell] = np.bincount(group_codes[compute_cell_mask(paired, cell)], minlength=group_count)
    return columns


def compute_cell_mask(paired: pd.DataFrame, cell: str) -> filters.Mask:
    """Return which rows of `paired` belong to `cell`, a key of `CELLS`. A group counts by its first run's answer."""
    name, (exact_a, exact_b) = "right" if "right_b" in paired else "exact", CELLS[cell]
    return (paired[name].to_numpy() == exact_a) & (paired[f"{name}_b"].to_numpy() == exact_b)


def disagreements(paired: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `paired` whose two predictions differ after normalization."""
    require_columns(paired, "metric", "prediction")
    if "prediction_b" not in paired:
        raise InputError("`paired` has no column 'prediction_b'. Pass the frame that pair() returns.")
    candidates = paired[paired["prediction"] != paired["prediction_b"]]
    columns = (candidates[name].tolist() for name in ("metric", "prediction", "prediction_b"))
    is_different = [
        pd.isna(text_a) != pd.isna(text_b)
        if pd.isna(text_a) or pd.isna(text_b)
        else not METRICS_BY_NAME[metric].is_exact_match(text_a, text_b)
        for metric, text_a, text_b in zip(*columns, strict=True)
    ]
    return candidates[np.array(is_different, bool)]


def kind_moves(results: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    """Return the question count for each pair of an error kind under `a` and one under `b`."""
    require_gold(results)
    require_attributes(results)
    require_columns(results, "kind")
    transitions = pair(results, a, b).groupby(["kind", "kind_b"], observed=True).size().reset_index(name="total")
    transitions = transitions.rename(columns={"kind": "kind_a"})
    where = [
        (filters.format_equality_filter("kind", kind_a, a), filters.format_equality_filter("kind", kind_b, b))
        for kind_a, kind_b in zip(transitions["kind_a"], transitions["kind_b"], strict=True)
    ]
    return transitions.assign(where=pd.Series(where, dtype=object))
