"""The column `models_right`: how many models answer a question exactly. A group counts if most of its runs do."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


def assign_models_right(results: pd.DataFrame) -> pd.DataFrame:
    """Count over all rows of `results`, if it has gold answers and several models."""
    if not {"exact", "question_key"} <= set(results.columns) or len(results["model"].cat.categories) < 2:
        return results
    return results.assign(models_right=_count_right_rows(results))


def update_models_right(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """Return `after`, the rescored rows of `before`. Models whose rows a filter removed keep their contribution."""
    if not {"models_right", "exact", "question_key"} <= set(before.columns):
        return after
    return after.assign(models_right=before["models_right"] + _count_right_rows(after) - _count_right_rows(before))


def compute_right_mask(exact_scores: ArrayLike) -> NDArray[np.bool_]:
    """Return where a model counts as right. A group's score in `exact_scores` is the mean over its runs."""
    return np.asarray(exact_scores) > 0.5


def _count_right_rows(results: pd.DataFrame) -> NDArray[np.int64]:
    codes, keys = pd.factorize(results["question_key"].to_numpy())
    return np.bincount(codes[compute_right_mask(results["exact"])], minlength=len(keys))[codes]
