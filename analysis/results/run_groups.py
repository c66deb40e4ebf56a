"""How the results frame holds a group of runs.

A group has one row per question, like any model. Its metrics are means over the runs, and its other columns are those
of the first run. `run_results` nests every run's columns in that row, so they follow it through filters and joins.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from analysis.results.attributes import deduplicate_names
from analysis.results.metrics import get_metrics
from analysis.results.schema import require_columns
from qa_data import InputError

RUN_RESULTS = "run_results"
STABILITY_LEVELS = ("always", "sometimes", "never")
RUN_SEPARATOR = "/"


def nest_runs(models: Sequence[Mapping[str, pd.DataFrame]]) -> pd.DataFrame:
    """Return the rows of all `models` in order. Each maps its runs' names to frames with a row per question."""
    frames = [frame for runs in models for frame in runs.values()]
    flat = pd.concat(frames, ignore_index=True)
    if "is_truncated" in flat:  # NaN where a row has no reply.
        flat["is_truncated"] = flat["is_truncated"].eq(True)
    if len(frames) == len(models):
        return flat
    question_count, run_counts = len(frames[0]), [len(runs) for runs in models]
    flat["run"] = pd.Categorical([name for runs in models for name in runs]).repeat(question_count)
    blocks = np.split(np.arange(len(flat)).reshape(-1, question_count), np.cumsum(run_counts)[:-1])  # (runs, questions)
    flat = flat.take(np.concatenate([block.T.flatten() for block in blocks]))  # Question-major within each model.
    counts = np.repeat(run_counts, question_count)
    starts = counts.cumsum() - counts
    rows = flat.take(starts).drop(columns="run").reset_index(drop=True)
    rows["missing"] = np.logical_or.reduceat(flat["missing"].to_numpy(), starts)
    rows[RUN_RESULTS] = _build_nested_column({str(name): column for name, column in flat.items()}, counts, {})
    return rows


def expand_runs(results: pd.DataFrame) -> pd.DataFrame:
    """Return `results` with each row of a group replaced by a row per run, which has its name in `run`."""
    if RUN_RESULTS not in results:
        return results
    if "run" in results:
        raise InputError("The column 'run' would collide with the names of a group's runs. Rename the column.")
    fields, counts = _read_nested_column(results[RUN_RESULTS])
    parent_indices, is_nested = np.repeat(np.arange(len(results)), counts), np.repeat(counts > 1, counts)
    source_indices = np.where(is_nested, len(results) + is_nested.cumsum() - 1, parent_indices)
    rows = results.drop(columns=RUN_RESULTS).assign(run=pd.Series(None, results.index, "str"))
    columns = {}
    for name in rows.columns.intersection(list(fields)):
        values = fields[name].to_pandas()
        if not isinstance(rows[name].dtype, np.dtype):
            values = values.astype(rows[name].dtype)
        columns[name] = pd.concat([rows[name], values], ignore_index=True).array.take(source_indices)
    expanded = rows.drop(columns=list(columns)).take(parent_indices).reset_index(drop=True)
    return expanded.assign(**columns)[rows.columns]


def assign_run_columns(results: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Return `results` with `columns`, which have a value for each row of `expand_runs(results)`."""
    if RUN_RESULTS not in results:
        return results.assign(**columns)
    fields, counts = _read_nested_column(results[RUN_RESULTS])
    starts, run_columns = counts.cumsum() - counts, {name: pd.Series(values) for name, values in columns.items()}
    row_columns: dict[str, Any] = {name: column.array.take(starts) for name, column in run_columns.items()}
    for name in columns.keys() & get_metrics(results).keys():
        row_columns[name] = np.add.reduceat(run_columns[name].to_numpy(), starts) / counts
    if "exact" in columns:
        exact = row_columns["exact"]
        codes = np.select([counts == 1, exact == 1, exact > 0, exact == 0], [-1, 0, 1, 2], -1)
        row_columns["stability"] = pd.Categorical.from_codes(codes, pd.Index(STABILITY_LEVELS))
    return results.assign(**row_columns, **{RUN_RESULTS: _build_nested_column(run_columns, counts, fields)})


def select_first_runs(results: pd.DataFrame) -> pd.DataFrame:
    """Return `results` with each group's metrics replaced by those of its first run, whose answer the row shows."""
    if RUN_RESULTS not in results:
        return results
    columns = {}
    for name in filter(results.__contains__, get_metrics(results)):
        if (values := get_run_values(results, name)) is not None:
            columns[name] = results[name].mask(~np.isnan(values[:, 0]) & results[name].notna(), values[:, 0])
    return results.assign(**columns)


def split_runs(results: pd.DataFrame) -> pd.DataFrame:
    """Return a results frame in which each run of a group is a model, named `GROUP/RUN` without filter operators."""
    require_columns(results, "model")
    if RUN_RESULTS not in results:
        return results
    runs = expand_runs(results)
    codes, pairs = pd.MultiIndex.from_arrays([runs["model"], (RUN_SEPARATOR + runs["run"]).fillna("")]).factorize()
    models = pd.Categorical.from_codes(codes, pd.Index(deduplicate_names(list(map("".join, pairs))), dtype=str))
    runs = runs.drop(columns=["run", "stability", "models_right"], errors="ignore").assign(model=models)
    return runs.sort_values("model", kind="stable", ignore_index=True)


def get_run_values(results: pd.DataFrame, name: str, suffix: str = "") -> NDArray[np.float64] | None:
    """Return each run's value of `name`: (rows, runs), padded with NaN. None if `results` has no row of a group.

    `suffix` is `_b` for the second model of a pair.
    """
    if RUN_RESULTS + suffix not in results:
        return None
    fields, counts = _read_nested_column(results[RUN_RESULTS + suffix])
    if name not in fields:
        return None
    values = np.full((len(results), counts.max()), np.nan)
    values[(np.arange(counts.max()) < counts[:, None]) & (counts[:, None] > 1)] = fields[name].to_numpy(False)
    return values


def get_run_counts(results: pd.DataFrame, suffix: str = "") -> NDArray[np.int64]:
    """Return the number of runs in each row of `results`."""
    if RUN_RESULTS + suffix not in results:
        return np.ones(len(results), np.int64)
    return _read_nested_column(results[RUN_RESULTS + suffix])[1]


def count_runs(results: pd.DataFrame) -> dict[str, int]:
    """Return the number of runs of each model that has rows in `results`."""
    require_columns(results, "model")
    counts = pd.Series(get_run_counts(results)).groupby(results["model"].array, observed=True).max()
    return {str(name): int(count) for name, count in counts.items()}


def normalize_run_results(results: pd.DataFrame) -> pd.DataFrame:
    """Convert `run_results` back to Arrow if `pd.concat` or a Parquet reader left Python objects, which are slow."""
    if RUN_RESULTS not in results or results[RUN_RESULTS].dtype != object:
        return results
    return results.assign(**{RUN_RESULTS: pd.arrays.ArrowExtensionArray(_to_arrow_array(results[RUN_RESULTS]))})


def _to_arrow_array(column: pd.Series) -> pa.Array:
    array = pa.array(column, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _read_nested_column(column: pd.Series) -> tuple[dict[str, pa.Array], NDArray[np.int64]]:
    """Return the fields of the groups' runs, and each row's run count. A null is a single run, which has no fields."""
    if column.isna().all():
        return {}, np.ones(len(column), np.int64)
    lists = _to_arrow_array(column)
    runs, counts = lists.flatten(), pc.list_value_length(lists).fill_null(1).to_numpy().astype(np.int64)
    # A column of Python objects gives the type null to a field without any value.
    fields = (field.cast(pa.float64()) if pa.types.is_null(field.type) else field for field in runs.flatten())
    return dict(zip(runs.type.names, fields, strict=True)), counts


def _build_nested_column(
    columns: Mapping[str, pd.Series], counts: NDArray[np.int64], other_fields: Mapping[str, pa.Array]
) -> pd.arrays.ArrowExtensionArray:
    """`columns` have a row per run of every model, and `other_fields` only per run of a group."""
    is_nested, fields = np.repeat(counts > 1, counts), dict(other_fields)
    for name, column in columns.items():
        fields[name] = _to_arrow_array(column if is_nested.all() else column[is_nested])
    offsets = np.append(0, np.where(counts > 1, counts, 0).cumsum()).astype(np.int32)
    runs = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pd.arrays.ArrowExtensionArray(pa.ListArray.from_arrays(offsets, runs, mask=pa.array(counts == 1)))
