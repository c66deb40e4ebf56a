"""Pair frames: a row per changed question, with a model's answer after the change and, ending in `_b`, before it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.export.cells import Table, Verbatim
from analysis.labels.tables import build_answer_cells
from analysis.mismatch.words import split_sentences
from analysis.results.metrics import (
    DIRECTION_SUFFIX,
    METRICS,
    QuestionMetric,
    copy_metric_attrs,
    get_p_value_column,
    get_text_metrics,
    list_metric_columns,
)
from analysis.results.question_table import join_gold_texts
from analysis.results.run_groups import RUN_RESULTS, get_run_values
from analysis.statistics.comparison import compute_paired_scores
from analysis.statistics.intervals import ClusteredEstimator, Floats
from analysis.statistics.metric_estimates import estimate_metric, estimate_metric_difference
from qa_data import Dataset, Example, InputError

OUTCOMES = BROKEN, FIXED, UNCHANGED = ("broken", "fixed", "unchanged")
_IDENTITY_COLUMNS = ("row", "id", "passage", "question_key", "passage_key")


def list_paired_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns of `frame` that a pair frame has both with and without the suffix `_b`."""
    names = ("answerable", "prediction", "right", *list_metric_columns(frame=frame), RUN_RESULTS)
    return [name for name in names if name in frame]


def list_direction_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns that define the custom metrics of `frame`. A pair frame has each once."""
    return [name + DIRECTION_SUFFIX for name in get_text_metrics(frame) if name not in METRICS]


def require_pair_columns(tried: pd.DataFrame, *names: str) -> None:
    """Raise an InputError unless `tried` is a pair frame with at least one row, and has the columns `names`."""
    source = "run_robustness_suite" if "test" in names else "try_rewrite"
    if not isinstance(tried, pd.DataFrame) or not {"exact", "exact_b", *names} <= set(tried.columns) or tried.empty:
        raise InputError(f"`tried` must hold at least one row of the frame that {source}() returns.")


def join_pairs(original_rows: pd.DataFrame, changed_rows: pd.DataFrame, changed: Sequence[Example]) -> pd.DataFrame:
    """Join three aligned sequences. A pair has the identity of its original, and needs both predictions.

    The index holds each pair's position in the arguments.
    """
    names = list_paired_columns(changed_rows)
    pairs = pd.DataFrame(
        {
            **{name: original_rows[name].array for name in _IDENTITY_COLUMNS},
            "question": [example.question for example in changed],
            "context": pd.Series([example.context for example in changed], dtype=object),
            "gold_answers": list(map(join_gold_texts, changed)),
            **{f"{name}_b": original_rows[name].array for name in names},
            **{name: changed_rows[name].array for name in (*names, *list_direction_columns(changed_rows))},
        }
    ).dropna(subset=["exact", "exact_b"])
    is_right, was_right = pairs["right"], pairs["right_b"]
    return pairs.assign(outcome=np.select([was_right & ~is_right, is_right & ~was_right], [BROKEN, FIXED], UNCHANGED))


def summarize_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return one row: the count of each outcome, and each score after (`f1_a`), before (`f1_b`) and as a difference.

    The scores are the text metrics and `abstention`, the percentage of questions on which the model abstains.
    """
    require_pair_columns(pairs)
    columns = compute_paired_scores(pairs, np.zeros(len(pairs), np.int64), 1)
    estimator = ClusteredEstimator(pairs["passage_key"])
    for name, metric in (get_text_metrics(pairs) | {"abstention": METRICS["AvNA"]}).items():
        after, before = (get_scores_by_run(pairs, name, suffix) for suffix in ("", "_b"))
        columns |= _estimate_change(estimator, name, metric, after, before)
    summary = copy_metric_attrs(pd.DataFrame(columns), pairs)
    return summary.assign(
        fixed=summary["only_a"], broken=summary["only_b"], unchanged=summary["both_exact"] + summary["neither"]
    )


def get_scores_by_run(pairs: pd.DataFrame, name: str, suffix: str = "") -> Floats:
    """Return the metric `name`, or `abstention`, in one model's `pairs`: (pairs, runs)."""
    if name == "abstention":
        is_answerable = pairs[[f"answerable{suffix}"]].to_numpy(bool)
        is_decision_right = get_scores_by_run(pairs, "AvNA", suffix)
        return np.where(is_answerable, 1 - is_decision_right, is_decision_right)
    values = get_run_values(pairs, name, suffix)
    return pairs[[name + suffix]].to_numpy(float) if values is None else values


def _estimate_change(
    estimator: ClusteredEstimator, name: str, metric: QuestionMetric, after: Floats, before: Floats
) -> dict[str, Floats]:
    """`after` and `before` are (pairs, runs). Both have the same runs, so only the spread of their change counts."""
    changes = after - before
    runs_a, runs_b, change_runs = (
        estimator.measure_run_variation(values) if values.shape[1] > 1 else None for values in (after, before, changes)
    )
    change_columns, p_values = estimate_metric_difference(
        estimator, f"{name}_difference", metric, changes.mean(1), change_runs
    )
    return (
        estimate_metric(estimator, f"{name}_a", metric, after.mean(1), runs_a)
        | estimate_metric(estimator, f"{name}_b", metric, before.mean(1), runs_b)
        | change_columns
        | {get_p_value_column(name): p_values}
    )


def tabulate_pairs(pairs: pd.DataFrame, data: Dataset) -> Table:
    """Return each pair's changed question, its change to the passage in `data`, and the answers before and after."""
    original_ids = pairs["original_id" if "original_id" in pairs else "id"]
    original_passages = (data[data.positions[question_id]].context for question_id in original_ids)
    text_columns = {
        **({"Model": pairs["model"]} if "model" in pairs else {}),
        "Id": pairs["id"],
        "Question": pairs["question"],
        "New in the passage": list(map(_find_new_sentence, original_passages, pairs["context"], strict=True)),
    }
    texts = pd.DataFrame(text_columns)
    answer_names = {"Gold answers": "gold_answers", "Before": "prediction_b", "After": "prediction"}
    answers = pd.DataFrame({label: build_answer_cells(pairs[name]) for label, name in answer_names.items()})
    return Table(texts.loc[:, (texts != "").any()].map(Verbatim).reset_index(drop=True).join(answers))


def _find_new_sentence(original: str, changed: str) -> str:
    """Return the first sentence of the passage `changed` that `original` lacks, or ""."""
    if changed == original:
        return ""
    original_sentences = {original[start:end] for start, end in split_sentences(original)}
    sentences = (changed[start:end] for start, end in split_sentences(changed))
    return next((sentence for sentence in sentences if sentence not in original_sentences), "")
