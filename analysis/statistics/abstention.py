"""Threshold curves, threshold tuning and calibration. All of them need no-answer scores."""

import numpy as np
import pandas as pd

from analysis.results.coverage import normalize_results
from analysis.results.metrics import list_metric_columns
from analysis.results.run_groups import expand_runs
from analysis.results.schema import require_columns
from analysis.results.study import require_gold, select_model_rows
from analysis.results.thresholds import apply_thresholds
from analysis.results.tuning import cross_validate_thresholds, get_no_answer_scores, get_outcomes
from analysis.selection import groups
from analysis.statistics.intervals import ClusteredEstimator, to_percent_columns
from analysis.statistics.metric_estimates import estimate_mean_over_runs
from qa_data import InputError
from qa_data.metrics import compute_threshold_curve, find_best_threshold

RELIABILITY_EDGES = [edge / 10 for edge in range(1, 10)]


def list_models_with_scores(results: pd.DataFrame) -> list[str]:
    """Return the models that have a no-answer score on some scored row of `results`."""
    require_columns(results, "no_answer_score")
    results = normalize_results(results)
    counts = results["no_answer_score"].where(results["scored"]).groupby(results["model"], observed=True).count()
    return [str(name) for name in counts.index[counts > 0]]


def threshold_sweep(results: pd.DataFrame, model: str, points: int | None = None) -> pd.DataFrame:
    """Return the scores of `model` at every threshold that changes them, or at about `points` thresholds.

    `coverage` is the percentage of questions answered, and `risk` is 100 minus the F1 on those.
    A group's curve is the mean of its runs at a common threshold.
    """
    rows, no_answer_scores = _select_rows_with_scores(results, model)
    is_answerable = rows["answerable"].to_numpy(float)
    outcomes = {name: get_outcomes(rows, name) for name in list_metric_columns(text_only=True)}
    has_text = (rows["best_answer"].fillna("") != "").to_numpy(float)
    is_answered = np.stack([has_text, has_text * rows["no_answer_score"].isna().to_numpy()])
    # Each curve has (2, questions) values, if answered and if abstained, and the denominator of their sum.
    curves = {name: (values, len(rows)) for name, values in outcomes.items()}
    curves |= {f"HasAns_{name}": (values * is_answerable, is_answerable.sum()) for name, values in outcomes.items()}
    curves |= {
        "NoAns_f1": (outcomes["f1"] * (1 - is_answerable), (1 - is_answerable).sum()),
        "coverage": (is_answered, len(rows)),
        "risk": ((1 - outcomes["f1"][0]) * is_answered, len(rows)),
    }
    curve_values, denominators = zip(*curves.values(), strict=True)
    if_answered, if_abstained = np.stack(curve_values, axis=-1)  # (questions, curves) each
    thresholds, totals = compute_threshold_curve(no_answer_scores, if_answered, if_abstained)
    sweep = pd.DataFrame(100 * totals / np.where(denominators, denominators, np.nan), columns=list(curves))
    sweep["risk"] *= 100 / sweep["coverage"].where(sweep["coverage"] > 0)
    sweep.insert(0, "threshold", thresholds)
    if points and len(sweep) > points:
        sweep = sweep.iloc[np.unique([*np.linspace(0, len(sweep) - 1, points).astype(int), sweep["f1"].argmax()])]
    return sweep.assign(model=model).reset_index(drop=True)


def best_thresholds(results: pd.DataFrame) -> pd.DataFrame:
    """Return the best F1 and EM, and their thresholds, for each model that has no-answer scores.

    `cross_validated_f1` scores each fold of passages at the best threshold of the other folds, as `tuned` does.
    `forced_f1` is the F1 on the answerable questions with abstention disabled.
    """
    summaries = []
    for model in list_models_with_scores(results):
        rows, no_answer_scores = _select_rows_with_scores(results, model)
        if_answered, if_abstained = get_outcomes(rows, "f1")
        f1_threshold, _ = find_best_threshold(no_answer_scores, if_answered, if_abstained)
        exact_threshold, best_exact = find_best_threshold(no_answer_scores, *get_outcomes(rows, "exact"))
        best_f1 = np.where(no_answer_scores > f1_threshold, if_abstained, if_answered)
        fold_thresholds = cross_validate_thresholds(rows)
        held_out_f1 = np.where(no_answer_scores > fold_thresholds, if_abstained, if_answered)
        if np.isnan(fold_thresholds).all():  # One passage makes only one fold.
            held_out_f1 = fold_thresholds
        is_answerable = rows["answerable"].to_numpy()
        summary = {
            "model": model,
            "total": _count_questions(rows),
            "missing": int((results["missing"] & (results["model"] == model)).sum()),
            **_estimate_over_runs("best_f1", rows, best_f1),
            **_estimate_over_runs("cross_validated_f1", rows, held_out_f1),
            **_estimate_over_runs("forced_f1", rows[is_answerable], if_answered[is_answerable]),
            "best_f1_thresh": f1_threshold,
            "best_exact": 100 * best_exact,
            "best_exact_thresh": exact_threshold,
            # An empty text in a prediction file has no span to fall back on.
            "cannot_be_forced": _count_questions(rows[(rows["best_answer"] == "") & is_answerable]),
        }
        summaries.append(pd.DataFrame(summary))
    return pd.concat(summaries, ignore_index=True) if summaries else pd.DataFrame({"model": []})


def reliability(results: pd.DataFrame, model: str) -> pd.DataFrame:
    """Return, for ten bins of no-answer probability, its mean (`stated`) and the unanswerable rate (`observed`).

    A group has the bins of its first run, whose questions `where` selects.
    """
    require_columns(results, "no_answer_probability")
    rows = _select_rows_with_scores(results, model, expand=False)[0].dropna(subset="no_answer_probability")
    codes, filter_texts = groups.bin_column(rows["no_answer_probability"], RELIABILITY_EDGES)
    estimator = ClusteredEstimator(rows["passage_key"], codes, len(filter_texts))
    frame = pd.DataFrame(
        {
            "model": model,
            "total": estimator.totals,
            "stated": 100 * estimator.estimate_mean(rows["no_answer_probability"]).mean,
            **to_percent_columns("observed", estimator.estimate_mean(~rows["answerable"])),
            "where": [groups.bind_filters_to_model([text], model) for text in filter_texts],
        }
    )
    return frame[frame["total"] > 0].reset_index(drop=True)


def calibration_error(bins: pd.DataFrame) -> float:
    """Return the expected calibration error of `bins`, a `reliability` frame, in percentage points."""
    return float(np.average((bins["stated"] - bins["observed"]).abs(), weights=bins["total"])) if len(bins) else np.nan


def at_abstention_rate(results: pd.DataFrame, percent: float) -> pd.DataFrame:
    """Return `results` at the thresholds whose abstention rates are nearest to `percent`."""
    thresholds = {}
    for model in list_models_with_scores(results):
        sweep = threshold_sweep(results, model)
        thresholds[model] = float(sweep["threshold"].iloc[(100 - sweep["coverage"] - percent).abs().argmin()])
    return apply_thresholds(results, thresholds)


def _count_questions(rows: pd.DataFrame) -> int:
    return rows["question_key"].nunique()


def _estimate_over_runs(name: str, rows: pd.DataFrame, values: np.ndarray) -> dict[str, np.ndarray]:
    """Return the mean of `values` in percent. `rows` has a row per run, sorted by `question_key`."""
    _, starts, run_counts = np.unique(rows["question_key"], return_index=True, return_counts=True)
    estimator = ClusteredEstimator(rows["passage_key"].to_numpy()[starts])
    return to_percent_columns(name, estimate_mean_over_runs(estimator, values, run_counts))


def _select_rows_with_scores(results: pd.DataFrame, model: str, expand: bool = True) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the scored rows of `model` and their no-answer scores, sorted so that row order cannot affect rounding.

    With `expand`, a group has a row per run.
    """
    require_gold(results)
    require_columns(results, "no_answer_score", "answerable", "best_answer", "passage_key")
    rows = select_model_rows(results, model).sort_values("question_key")
    rows = expand_runs(rows) if expand else rows
    if not rows["no_answer_score"].count():
        raise InputError(f"{model} gives no no-answer scores, so there is no curve and no threshold to move.")
    return rows, get_no_answer_scores(rows)
