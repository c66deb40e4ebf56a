"""Groups results by one or more attributes, with the filters that select each group."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.results import attributes
from analysis.results.schema import categorize_column, list_added_columns, normalize_column
from analysis.selection import filters
from analysis.selection.filters import NO_VALUE, Filter
from qa_data import InputError

Edges = Mapping[str, Sequence[float]]
"""For a numeric attribute, the values at which a new bucket begins."""
MAX_GROUPS = 100_000
MAX_EDGES = 50
MAX_INTEGER_LEVELS = 12
_RESERVED_NAMES = frozenset({"a", "b", "runs", "total", "where"})
_COMMA_BEFORE_THREE_DIGITS = re.compile(r"(?<![\d.])(\d{1,3}),(?=(\d{3})(?!\d))")


class Grouping(NamedTuple):
    codes: NDArray[np.int64]
    """Each row's index into `labels`."""
    labels: pd.DataFrame
    """A row per group: an ordered categorical label for each attribute, and `where`, a tuple of filters."""


def is_numeric(column: pd.Series) -> bool:
    return normalize_column(column).dtype.kind in "iuf"


def compute_default_edges(column: pd.Series, bucket_count: int = 5) -> list[float]:
    """Return round numbers near the quantiles that split `column` into `bucket_count` buckets."""
    values = column.dropna().to_numpy(float)
    values = values[np.isfinite(values)]
    if not len(values):
        return []
    quantiles = np.quantile(values, np.arange(1, bucket_count) / bucket_count)
    low, high = np.quantile(values, [0.1, 0.9])
    max_step = max((high - low) / (2 * bucket_count), 1 if (values == values.round()).all() else 1e-6)
    power = 10 ** math.floor(math.log10(max_step))
    step = max(power * factor for factor in (1, 2, 5) if power * factor <= max_step)
    edges = {round(float(round(quantile / step) * step), 6) for quantile in quantiles}
    return sorted(edge for edge in edges if values.min() < edge <= values.max())


def parse_edges(text: str) -> list[float]:
    """Return the sorted numbers in `text`, which commas, semicolons or spaces separate."""
    _reject_thousands_separators(text)
    try:
        edges = sorted({float(token) for token in text.replace(",", " ").replace(";", " ").split()})
    except ValueError:
        edges = []
    if not 0 < len(edges) <= MAX_EDGES or not np.isfinite(edges).all():
        raise InputError(f"Bucket edges are up to {MAX_EDGES} numbers, such as 100, 150, 200, not '{text}'.")
    return edges


def _reject_thousands_separators(text: str) -> None:
    """Raise an InputError if a comma in `text` may be a thousands separator.

    A comma before three digits separates two edges only if they are a plausible step, as in 100,150 or 10,100,
    and no other separator is in use.
    """
    has_other_separators = re.search(r"[\s;]", text.strip())
    for left, right in _COMMA_BEFORE_THREE_DIGITS.findall(text):
        is_implausible_step = right.startswith("0") or 0 < 10 * int(left) < int(right)
        if is_implausible_step or has_other_separators:
            raise InputError(
                f"'{left},{right}' in the bucket edges is ambiguous. Write {left}{right} for one edge, "
                "without a thousands separator, or put a space after each comma between edges."
            )


def group_results(results: pd.DataFrame, by: str | Sequence[str], edges: Edges | None = None) -> Grouping:
    """Return the group of each row, among all combinations of the levels of the attributes in `by`."""
    requested_names = [by] if isinstance(by, str) else by
    names = list(dict.fromkeys(attributes.resolve_attribute(results, name) for name in requested_names))
    if reserved_names := _RESERVED_NAMES.intersection(names):
        raise InputError(f"The column '{min(reserved_names)}' has the name of a column of the score tables. Rename it.")
    codes = np.zeros(len(results), np.int64)
    level_filters = []
    for name in names:
        level_codes, filter_texts = bin_column(results[name], (edges or {}).get(name))
        codes = codes * len(filter_texts) + level_codes
        level_filters.append(filter_texts)
    if math.prod(map(len, level_filters)) > MAX_GROUPS:
        raise InputError(f"{' and '.join(names)} make more than {MAX_GROUPS:,} groups. Choose coarser attributes.")
    where = list(product(*level_filters))
    columns: dict[str, object] = {}
    for index, (name, filter_texts) in enumerate(zip(names, level_filters, strict=True)):
        labels = {text: filters.describe_filter(results, text, named=False) for text in filter_texts}
        categories = list(dict.fromkeys(labels.values()))
        columns[name] = pd.Categorical([labels[texts[index]] for texts in where], categories, ordered=True)
    return Grouping(codes, pd.DataFrame(columns | {"where": pd.Series(where, dtype=object)}))


def find_model_dependent_columns(results: pd.DataFrame, names: Collection[str]) -> tuple[str, ...]:
    """Return those of `names` that the user added to `results`, and that differ between the rows of a question."""
    added_names = [name for name in list_added_columns(results) if name in names] if names else []
    keys = results["question_key"].to_numpy()
    return tuple(
        name for name in added_names if normalize_column(results[name]).groupby(keys).nunique(dropna=False).gt(1).any()
    )


def bin_column(column: pd.Series, edges: Sequence[float] | None = None) -> tuple[NDArray[np.int64], list[str]]:
    """Return the index of each row's level in `column`, and the filter that selects each level."""
    name, column = str(column.name), normalize_column(column)
    if column.dtype == bool:
        filter_texts = [filters.format_equality_filter(name, value) for value in ("yes", "no")]
        return (~column.to_numpy()).astype(np.int64), filter_texts
    if edges is None and _has_integer_levels(column):
        codes, levels = pd.factorize(column.to_numpy(), sort=True)
        filter_texts = [filters.format_equality_filter(name, str(level)) for level in levels]
    elif is_numeric(column):
        sorted_edges = sorted(compute_default_edges(column) if edges is None else edges)
        sorted_edges = sorted_edges or [float(np.nan_to_num(column.min()))]
        codes = np.searchsorted(sorted_edges, column.to_numpy(), "right")
        bounds = [filters.format_bound(edge) for edge in sorted_edges]
        inner_ranges = (((">=", low), ("<", high)) for low, high in pairwise(bounds))
        ranges = ((("<", bounds[0]),), *inner_ranges, ((">=", bounds[-1]),))
        filter_texts = [str(Filter(name, conditions)) for conditions in ranges]
    else:
        column = categorize_column(column)
        codes = np.asarray(column.cat.codes, np.int64)
        filter_texts = [filters.format_equality_filter(name, value) for value in column.cat.categories]
    codes = np.where(column.isna(), len(filter_texts), codes)
    return codes, [*filter_texts, filters.format_equality_filter(name, NO_VALUE)]


def _has_integer_levels(column: pd.Series) -> bool:
    """Whether `column` holds a few integers without a unit, such as counts or grades, which need no buckets."""
    if column.dtype.kind not in "iu" or attributes.get_attribute(str(column.name)).unit:
        return False
    return column.nunique() <= MAX_INTEGER_LEVELS


def bind_filters_to_model(where: Sequence[str], model: str, bound_columns: Collection[str] = ()) -> tuple[str, ...]:
    """Return `where` with each filter on a model-dependent attribute, or on `bound_columns`, bound to `model`."""

    def bind_filter(parsed: Filter) -> Filter:
        is_bound = parsed.attribute in bound_columns or attributes.get_attribute(parsed.attribute).is_model_dependent
        return parsed._replace(model=model) if is_bound and parsed.attribute != "models_right" else parsed

    return tuple(str(bind_filter(Filter.parse(text))) for text in where)
