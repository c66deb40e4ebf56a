"""The span that a model would have given if it had not abstained."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

WITHHELD_OUTCOMES = ("right span", "wrong span", "no span")


def build_withheld_columns(results: pd.DataFrame, abstained: NDArray[np.bool_]) -> dict[str, Any]:
    """Return `withheld_answer` and, if `results` has gold answers, `withheld`, for the rows in `abstained`."""
    columns: dict[str, Any] = {"withheld_answer": results["best_answer"].where(abstained, "")}
    if "answerable" in results and "exact_if_answered" in results:
        codes = np.select([results["best_answer"] == "", results["exact_if_answered"] == 1], [2, 0], 1)
        codes[~(abstained & results["answerable"].to_numpy(bool))] = -1
        columns["withheld"] = pd.Categorical.from_codes(codes, pd.Index(WITHHELD_OUTCOMES))
    return columns
