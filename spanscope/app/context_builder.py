"""Applies a view's missing-prediction policy, thresholds, labels and filters to a study. It renders nothing."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from analysis import Labels, Study, apply_thresholds
from analysis.results.coverage import MissingPolicy, apply_missing_policy
from analysis.results.thresholds import TUNED
from analysis.selection.filters import compute_filter_mask
from qa_data import InputError
from spanscope.app import cache
from spanscope.app.colors import get_model_colors
from spanscope.app.context import PageContext
from spanscope.app.selection import Selection
from spanscope.app.thresholds import parse_threshold_entries
from spanscope.app.view_state import ViewState


def needs_missing_policy(results: pd.DataFrame) -> bool:
    return "f1" in results and bool(results["missing"].any())


def build_context(view: ViewState, selection: Selection, study: cache.Keyed[Study]) -> PageContext:
    model_ids = {name: cache.compute_source_id(selection.model_sources[name]) for name in study.value.runs}
    labels, default_results = Labels(study.value.data), cache.load_results(study)
    missing = selection.missing if needs_missing_policy(default_results) else "skip"
    overrides, threshold_errors = parse_threshold_entries(view.threshold, model_ids), {}
    if tuned_names := [name for name, threshold in overrides.items() if threshold == TUNED]:
        threshold_errors = cache.get_or_compute(
            ("tuning errors", study.key, missing, *tuned_names),
            lambda: _list_tuning_errors(_apply_policy(default_results, missing), tuned_names),
        )
        overrides = {name: threshold for name, threshold in overrides.items() if name not in threshold_errors}

    def compute_unfiltered_results() -> pd.DataFrame:
        results = _apply_policy(default_results, missing)
        return labels.attach(apply_thresholds(results, overrides) if overrides else results)

    unfiltered_key = (study.key, missing, tuple(overrides.items()), frozenset(labels.all().items()))
    unfiltered_results = cache.get_or_compute_frame(unfiltered_key, compute_unfiltered_results)
    results, invalid_filters = _apply_valid_filters(unfiltered_results, view.where)
    where = [text for text in view.where if text not in invalid_filters]
    all_colors = get_model_colors()
    colors = {name: all_colors[name] for name in model_ids}
    return PageContext(
        study=study.value,
        unfiltered_results=unfiltered_results,
        results=results,
        where=where,
        invalid_filters=invalid_filters,
        colors=colors,
        labels=labels,
        missing=missing,
        threshold_overrides=overrides,
        threshold_errors=threshold_errors,
        data_id=cache.compute_source_id(selection.data_source),
        model_ids=model_ids,
        run_keys=dict(study.key),
        results_key=(unfiltered_key, tuple(where), tuple(colors.values())),
    )


def _list_tuning_errors(results: pd.DataFrame, models: Iterable[str]) -> dict[str, str]:
    """Return why each of `models` cannot be cross-validated. The URL keeps `tuned` when the data set changes."""
    if "f1" not in results:
        return dict.fromkeys(models, "Cross-validation needs gold answers.")
    is_usable = results["scored"] & results["no_answer_score"].notna()
    passage_counts = results["passage_key"][is_usable].groupby(results["model"], observed=False).nunique()
    message = "Cross-validation needs no-answer scores on at least 2 passages."
    return {name: message for name in models if passage_counts[name] < 2}


def _apply_policy(results: pd.DataFrame, missing: MissingPolicy) -> pd.DataFrame:
    if missing == "skip":  # `cache.load_results` has applied it.
        return results
    try:
        return apply_missing_policy(results, missing)
    except InputError as error:
        raise InputError(
            "The selected models have no question in common, so they cannot be scored side by side. "
            "Remove a model, or change Missing predictions in the sidebar."
        ) from error


def _apply_valid_filters(results: pd.DataFrame, where: Iterable[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the rows that pass the valid filters in `where`, and the error message of each invalid filter."""
    mask, errors = np.ones(len(results), bool), {}
    for text in where:
        try:
            mask &= compute_filter_mask(results, text)
        except InputError as error:
            errors[text] = str(error)
    return (results if mask.all() else results[mask]), errors
