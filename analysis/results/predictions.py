"""Runs a model over a data set. Precomputed and cached predictions are used wherever they exist."""

from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analysis.results import cache
from analysis.results.prediction_table import build_prediction_table, expand_precomputed
from analysis.results.subsets import locate_in_source
from qa_data import Dataset, Progress
from qa_models import Model
from qa_models.interface import SupportsAnswerLengths
from qa_models.metering import SupportsRequests
from qa_models.precomputed import SupportsPrecomputed

TYPICAL_EXAMPLE_LENGTH = 1_000  # In characters. Longer examples go into smaller chunks.


def predict_dataset(model: Model, data: Dataset, progress: Progress | None = None) -> pa.Table:
    """Return the prediction table of `data`, in order. `progress` is called only if the model has to run."""
    if not model.info.reads_text:  # A predictions file is joined to the data set as a whole.
        return build_prediction_table(range(len(data)), model.predict(data))
    if isinstance(model, SupportsRequests):  # It caches each reply itself.
        return build_prediction_table(range(len(data)), model.request_predictions(data, progress))
    source, indices = locate_in_source(data)
    if isinstance(model, SupportsPrecomputed) and (precomputed := model.get_precomputed(source)):
        return expand_precomputed(precomputed, data, indices)
    table = _predict_missing_rows(model, source, indices, progress)
    table_indices = np.zeros(len(source), np.int64)
    table_indices[table["row"].to_numpy()] = np.arange(len(table))
    return table.take(table_indices[indices]).set_column(0, "row", pa.array(np.arange(len(data), dtype=np.int32)))


def get_shortest_answer_lengths(model: Model, data: Dataset) -> NDArray[np.integer]:
    """Return the length of each example's shortest gold answer in the tokens of `model`, or 0 if it has none."""
    if not isinstance(model, SupportsAnswerLengths):
        return np.zeros(len(data), np.int64)
    source, indices = locate_in_source(data)
    precomputed = model.get_precomputed(source) if isinstance(model, SupportsPrecomputed) else None
    if precomputed and precomputed.gold_fingerprint == source.gold_fingerprint:
        return precomputed.answer_lengths[indices].astype(np.int64)

    def build_table() -> pa.Table:
        texts = list({text for example in data for text in example.gold_texts})
        lengths = dict(zip(texts, model.answer_lengths(texts), strict=True))
        return pa.table(
            {"shortest": [min(map(lengths.__getitem__, example.gold_texts), default=0) for example in data]}
        )

    key = ("answer lengths", model.info.fingerprint, data.gold_fingerprint)
    return np.asarray((cache.get_or_build_table(key, build_table) if model.info.fingerprint else build_table())[0])


def _predict_missing_rows(
    model: Model, source: Dataset, indices: NDArray[np.int64], progress: Progress | None
) -> pa.Table:
    """Return unordered predictions that cover `indices` of `source`. Each chunk is cached as soon as it is computed."""
    fingerprint = model.info.fingerprint
    store = cache.ChunkStore(("predictions and replies", fingerprint, source.fingerprint)) if fingerprint else None
    tables, is_done = [build_prediction_table([], [])], np.zeros(len(source), bool)

    def collect_tables(*new_tables: pa.Table) -> None:
        for table in (*new_tables, *(store.read_new_chunks() if store else ())):
            tables.append(table)
            is_done[table["row"].to_numpy()] = True

    collect_tables()
    if is_done[indices].all():
        return pa.concat_tables(tables)
    costs = np.array([len(example.context) + len(example.question) + 1 for example in source]) / TYPICAL_EXAMPLE_LENGTH
    for chunk in _split_into_chunks(source, indices[~is_done[indices]], costs, model.info.questions_per_call):
        if progress:
            progress(float(np.average(is_done[indices], weights=costs[indices])))
        with store.lock() if store else nullcontext():
            collect_tables()  # Another thread or process may have computed these rows meanwhile.
            if rows := [row for row in chunk if not is_done[row]]:
                table = build_prediction_table(rows, model.predict([source.examples[row] for row in rows]))
                if store:
                    store.append(table)
                collect_tables(table)
    return pa.concat_tables(tables)


def _split_into_chunks(
    source: Dataset, indices: NDArray[np.int64], costs: NDArray[np.float64], chunk_size: int
) -> Iterator[list[int]]:
    """Yield `indices` in chunks of at most `chunk_size` whose passages have similar lengths, which batch well."""

    def get_sort_key(index: int) -> tuple[int, int]:
        context = source.examples[index].context
        return len(context), source.passages[context]

    chunk: list[int] = []
    chunk_cost = 0.0
    for index in sorted(indices.tolist(), key=get_sort_key):
        chunk.append(index)
        chunk_cost += costs[index]
        if len(chunk) == chunk_size or chunk_cost >= 2 * chunk_size:
            yield chunk
            chunk, chunk_cost = [], 0.0
    if chunk:
        yield chunk
