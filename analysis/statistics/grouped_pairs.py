"""All pairs of models, compared within each group of an attribute."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from analysis.results.attributes import resolve_attribute
from analysis.results.coverage import normalize_results
from analysis.selection import groups
from analysis.statistics.comparison import compare
from analysis.statistics.ranking import adjust_holm


def compare_all_by(results: pd.DataFrame, by: str | Sequence[str], edges: groups.Edges | None = None) -> pd.DataFrame:
    """Return `compare` by the attributes `by` for every pair. `p_value_adjusted` corrects for the pairs of a group."""
    results = normalize_results(results)
    by = list(dict.fromkeys(resolve_attribute(results, name) for name in ([by] if isinstance(by, str) else by)))
    pairs = combinations(results["model"].unique(), 2)
    frame = pd.concat([compare(results, a, b, by, edges) for a, b in pairs], ignore_index=True)
    frame["p_value_adjusted"] = frame.groupby(by, observed=True)["p_value"].transform(adjust_holm)
    return frame.sort_values(by, kind="stable", ignore_index=True)
