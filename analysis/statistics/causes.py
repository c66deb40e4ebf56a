"""Splits the two abstention error kinds by an attribute, such as `mismatch` or `withheld`."""

import numpy as np
import pandas as pd

from analysis.export.cells import INTERVAL_NOTE, Table, build_count_cells, build_score_cells
from analysis.results import attributes
from analysis.results.coverage import normalize_results
from analysis.results.error_kinds import ABSTAINED, ANSWERED_UNANSWERABLE
from analysis.results.run_groups import RUN_RESULTS, expand_runs, get_run_counts
from analysis.results.schema import require_attributes, require_columns
from analysis.results.study import require_gold
from analysis.selection import groups
from analysis.statistics.intervals import ClusteredEstimator, Estimate, to_percent_columns
from analysis.statistics.metric_estimates import estimate_mean_over_runs
from qa_data import InputError

MAX_LEVELS = 100
MEASURES = {"points": "F1 points lost", "share": "% of the kind", "error_rate": "Error rate (%)"}
"""The label of each percentage column of `split_abstention_errors`."""


def split_abstention_errors(results: pd.DataFrame, by: str = "mismatch") -> pd.DataFrame:
    """Return a row per abstention error kind, level of the attribute `by`, and model.

    `total` counts the errors, and `where` selects them. `points` is the F1 that they cost, and `share` is their
    percentage of the kind. `error_rate` is their percentage of `questions`, the level's questions on which the kind is
    possible. A model-dependent `by` has no `error_rate`, and `withheld` has only the kind that withholds an answer.
    For a group of runs the percentages cover all runs, while `total` and `where` are those of the first.
    """
    require_gold(results)
    require_attributes(results)
    require_columns(results, "passage_key", "answerable", "kind")
    results = normalize_results(results)
    by = attributes.resolve_attribute(results, by)
    if by == "kind":
        raise InputError("The errors are already split by kind. Choose another attribute, such as mismatch.")
    rows = results[results["scored"]]
    runs = expand_runs(rows.filter(["model", "scored", "kind", by, RUN_RESULTS]))
    grouping = groups.group_results(runs, by)
    if (level_count := len(np.unique(grouping.codes))) > MAX_LEVELS:
        raise InputError(
            f"{by} has {level_count:,} levels, over the limit of {MAX_LEVELS}. Choose a coarser attribute."
        )
    kinds = [ABSTAINED] if by == "withheld" else [ANSWERED_UNANSWERABLE, ABSTAINED]
    frame = pd.concat([_split_kind(rows, runs, kind, by, grouping) for kind in kinds], ignore_index=True)
    if attributes.get_attribute(by).is_model_dependent:
        return frame.drop(columns=["questions", "error_rate", "error_rate_low", "error_rate_high"])
    return frame


def build_cause_table(frame: pd.DataFrame) -> Table:
    """Return the readable form of a `split_abstention_errors` frame."""
    by = frame.columns[1]
    columns = {
        "Error kind": frame["kind"],
        attributes.get_attribute(by).label: frame[by],
        "Model": frame["model"],
        "Errors": build_count_cells(frame),
    }
    scores = {label: build_score_cells(frame, name) for name, label in MEASURES.items() if name in frame}
    return Table(pd.DataFrame(columns | scores), (INTERVAL_NOTE,), key_column_count=3)


def _split_kind(rows: pd.DataFrame, runs: pd.DataFrame, kind: str, by: str, grouping: groups.Grouping) -> pd.DataFrame:
    """Return the rows of `kind`, for the levels at which some model has that error. `grouping` is that of `runs`."""
    models, run_counts = rows["model"].cat.categories, get_run_counts(rows)
    model_codes, passages = rows["model"].cat.codes.to_numpy(np.int64), rows["passage_key"].to_numpy()
    row_indices, first_run_indices = np.repeat(np.arange(len(rows)), run_counts), run_counts.cumsum() - run_counts
    is_error = (runs["kind"] == kind).to_numpy()
    is_possible = (rows["answerable"] == (kind == ABSTAINED)).to_numpy()

    def build_estimator(selection: np.ndarray) -> ClusteredEstimator:
        return ClusteredEstimator(passages[selection], model_codes[selection], len(models))

    def estimate_rate(estimator: ClusteredEstimator, flags: np.ndarray, mask: np.ndarray) -> Estimate:
        """Return the mean over the rows in `mask` of `flags`, which has an entry per row of `runs`."""
        return estimate_mean_over_runs(estimator, flags[mask[row_indices]], run_counts[mask])

    is_any_row = np.ones(len(rows), bool)
    all_questions, all_errors = build_estimator(is_any_row), build_estimator(row_indices[is_error])
    frames = []
    for code in np.unique(grouping.codes[is_error]).tolist() or [0]:  # An empty result keeps its columns.
        is_level = grouping.codes == code
        is_counted, is_eligible = is_error & is_level, is_possible & is_level[first_run_indices]
        eligible_questions, where = build_estimator(is_eligible), [f"kind={kind}", *grouping.labels["where"][code]]
        columns = {
            "kind": kind,
            by: grouping.labels[by].array.take([code] * len(models)),
            "model": models,
            "total": np.bincount(model_codes[is_counted[first_run_indices]], minlength=len(models)),
            **to_percent_columns("points", estimate_rate(all_questions, is_counted, is_any_row)),
            **to_percent_columns("share", all_errors.estimate_mean(is_level[is_error])),
            "questions": eligible_questions.totals,
            **to_percent_columns("error_rate", estimate_rate(eligible_questions, is_counted, is_eligible)),
            "where": [groups.bind_filters_to_model(where, model) for model in models],
        }
        frames.append(pd.DataFrame(columns)[(all_questions.totals > 0) & is_error.any()])
    return pd.concat(frames)
