"""Which rows are scored when models lack predictions for some questions."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.results.run_groups import normalize_run_results
from analysis.results.schema import categorize_models, require_columns
from analysis.results.thresholds import apply_thresholds
from qa_data import InputError

MissingPolicy = Literal["shared", "skip", "wrong"]
"""`shared` scores the questions that all models predict, `skip` those that each predicts, and `wrong` all of them."""
MISSING_POLICIES: tuple[MissingPolicy, ...] = get_args(MissingPolicy)


def apply_missing_policy(results: pd.DataFrame, missing: MissingPolicy) -> pd.DataFrame:
    """Return `results` under the policy `missing`, without running any model."""
    return apply_thresholds(mark_scored_rows(categorize_models(results), missing), {})


def mark_scored_rows(results: pd.DataFrame, missing: MissingPolicy) -> pd.DataFrame:
    """Set `missing_policy`, and `scored`: whether a row counts in totals."""
    if missing not in MISSING_POLICIES:
        raise InputError(f"Unknown policy missing='{missing}'. Choose from: {', '.join(MISSING_POLICIES)}.")
    require_columns(results, "missing", "question_key")
    is_missing = results["missing"].to_numpy()
    scored = np.ones(len(results), bool) if missing == "wrong" else ~is_missing
    if missing == "shared":
        scored = _exclude_questions(results, scored, is_missing)
    codes = np.full(len(results), MISSING_POLICIES.index(missing), np.int8)
    return results.assign(scored=scored, missing_policy=pd.Categorical.from_codes(codes, pd.Index(MISSING_POLICIES)))


def normalize_results(results: pd.DataFrame) -> pd.DataFrame:
    """Return a concatenation of results frames as one study would give it. Other frames pass unchanged."""
    results = normalize_run_results(categorize_models(results))
    require_columns(results, "missing", "scored", "missing_policy", "data_key", "question_key")
    is_mixed = _has_data_sets_per_model(results)
    if not is_mixed and not results["missing"].any():
        return results
    is_excluding = results["missing"].to_numpy()
    if is_mixed:  # A model has no rows for the questions outside its study's data set.
        model_counts = results.groupby("question_key")["model"].transform("nunique").to_numpy()
        is_excluding = is_excluding | (model_counts < results["model"].nunique())
        # With a single key, rows that a later filter removes do not count as missing predictions.
        results = results.assign(data_key=results["data_key"].unique().sum())
    is_excluding = is_excluding & (results["missing_policy"] == "shared").to_numpy()
    scored = _exclude_questions(results, results["scored"].to_numpy(), is_excluding)
    return results if np.array_equal(scored, results["scored"]) else results.assign(scored=scored)


def _has_data_sets_per_model(results: pd.DataFrame) -> bool:
    """Return whether some model has no rows from a data set that another model has."""
    data_keys = results["data_key"].to_numpy()
    if (data_keys == data_keys[:1]).all():
        return False
    return bool((results.groupby("model", observed=True)["data_key"].nunique() < len(np.unique(data_keys))).any())


def _exclude_questions(
    results: pd.DataFrame, scored: NDArray[np.bool_], is_excluding: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return `scored` without the questions of the rows in `is_excluding`."""
    keys = results["question_key"]
    shared_mask = scored & ~keys.isin(keys.to_numpy()[is_excluding]).to_numpy()
    if scored.any() and not shared_mask.any() and "answerable" in results:
        raise InputError(
            f"{', '.join(results['model'].unique())} have no question in common, so they cannot be scored together. "
            "Set the missing policy (--missing) to skip to score each on its own questions, or to wrong to "
            "score a missing prediction 0."
        )
    return shared_mask
