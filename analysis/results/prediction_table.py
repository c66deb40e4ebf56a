"""Predictions as an Arrow table: a row per example, with the fields of `Prediction`. A missing one has a null text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qa_data import Dataset
from qa_data.text.messages import format_count
from qa_data.text.substring_search import contains_text
from qa_models import Prediction, Reply, Settings, Span
from qa_models.abstention import describe_markers, is_abstention, may_be_abstention, normalize_prediction
from qa_models.extraction import TRUNCATED_ANSWER
from qa_models.precomputed import PrecomputedPredictions

_SPAN_FIELDS = [("text", pa.string()), ("start", pa.int32()), ("end", pa.int32()), ("probability", pa.float64())]
_REPLY_TYPE = pa.struct(
    zip(Reply._fields, (pa.string(), pa.bool_(), pa.int32(), pa.int32(), pa.float64(), pa.float64()), strict=True)
)
_SCHEMA = pa.schema(
    [
        ("row", pa.int32()),
        *_SPAN_FIELDS,
        ("no_answer_score", pa.float64()),
        ("no_answer_probability", pa.float64()),
        ("runners_up", pa.list_(pa.struct(_SPAN_FIELDS))),
        ("reply", _REPLY_TYPE),
    ]
)
_MISSING = (None,) * len(Prediction._fields)


def build_prediction_table(indices: Sequence[int], predictions: Sequence[Prediction | None]) -> pa.Table:
    """`indices` become the column `row`: the index of each prediction's example."""
    columns = zip(*(prediction or _MISSING for prediction in predictions), strict=True)
    return pa.table([indices, *columns], schema=_SCHEMA) if predictions else _SCHEMA.empty_table()


def expand_precomputed(precomputed: PrecomputedPredictions, data: Dataset, indices: NDArray[np.int64]) -> pa.Table:
    """Build the table of `data`, whose examples are the rows `indices` of `precomputed`, by slicing its passages."""
    offsets = precomputed.offsets[indices].astype(np.int32)  # (Q, K, 2)
    probabilities = precomputed.probabilities[indices].astype(float)  # (Q, K)
    scores = precomputed.no_answer_scores[indices].astype(float)
    is_present = offsets[:, :, 1] > offsets[:, :, 0]
    contexts = [example.context for example in data]

    def build_span_columns(rows: NDArray[np.int64], ranks: NDArray[np.int64]) -> list[pa.Array]:
        (starts, ends), is_null = offsets[rows, ranks].T, ~is_present[rows, ranks]
        spans = zip(rows.tolist(), starts.tolist(), ends.tolist(), strict=True)
        texts = pa.array([contexts[row][start:end] for row, start, end in spans], pa.string())
        return [texts, *(pa.array(values, mask=is_null) for values in (starts, ends, probabilities[rows, ranks]))]

    rows = np.arange(len(data))
    runner_up_rows, runner_up_ranks = np.nonzero(is_present[:, 1:])
    runners_up = pa.ListArray.from_arrays(
        np.append(0, is_present[:, 1:].sum(1).cumsum()),
        pa.StructArray.from_arrays(build_span_columns(runner_up_rows, runner_up_ranks + 1), Span._fields),
    )
    best_span_columns = build_span_columns(rows, np.zeros_like(rows))
    no_answer_probabilities, replies = 0.5 + 0.5 * np.tanh(scores / 2), pa.nulls(len(data), _REPLY_TYPE)
    return pa.table([rows, *best_span_columns, scores, no_answer_probabilities, runners_up, replies], schema=_SCHEMA)


def normalize_predictions(table: pa.Table, data: Dataset, settings: Settings) -> tuple[pa.Table, list[str]]:
    """Apply `normalize_prediction` to each row of `table`. Also return notices on what it changed.

    The cache holds the model's raw texts, so this runs on every table, cached or not.
    """
    texts, marker = table["text"].to_pylist(), data.passage_marker
    is_truncated = get_reply_field(table, "is_truncated").to_pylist()
    candidates = {text for text in set(texts) if text and (marker or may_be_abstention(text) or text != text.strip())}
    has_reply = table["reply"].is_valid().to_pylist()
    changes: dict[int, Prediction] = {}
    for row, (text, example) in enumerate(zip(texts, data, strict=True)):
        # Fast path: most texts are spans of the passage.
        if text is not None and (not contains_text(example.context, text) or text in candidates or is_truncated[row]):
            raw = Prediction(text, reply=Reply(text, bool(is_truncated[row])) if has_reply[row] else None)
            if (prediction := normalize_prediction(raw, example.context, marker, settings)) is not raw:
                changes[row] = prediction
    if changes:
        mask = np.zeros(len(texts), bool)
        mask[list(changes)] = True
        indices = np.maximum(mask.cumsum() - 1, 0)
        changed_table = build_prediction_table(list(changes), list(changes.values())).take(indices)
        columns = {name: pc.if_else(mask, changed_table[name], table[name]) for name in Span._fields}
        columns["reply"] = pc.coalesce(table["reply"], pc.if_else(mask, changed_table["reply"], table["reply"]))
        for name, column in columns.items():
            table = table.set_column(table.schema.get_field_index(name), name, column)
    edits = [(texts[row], change.text, data[row].context) for row, change in changes.items() if texts[row].strip()]
    return table, _describe_edits(edits, marker)


def _describe_edits(edits: list[tuple[str, str, str]], passage_marker: str | None) -> list[str]:
    """Each of `edits` is a raw text, its answer and its passage."""
    marker_count = sum(is_abstention(text, context, passage_marker) for text, _, context in edits)
    refusal_count = sum(not answer for _, answer, _ in edits) - marker_count
    stripped_count = sum(answer not in ("", text.strip(), TRUNCATED_ANSWER) for text, answer, _ in edits)
    notices = describe_markers(marker_count)
    if refusal_count:
        notices.append(f"Counted {format_count(refusal_count, 'refusal')} in prose as abstaining.")
    if stripped_count:
        notices.append(
            f"Extracted {format_count(stripped_count, 'answer')} from reasoning, labels such as “Answer:” or your "
            "patterns. --no-extract scores replies as written."
        )
    return notices


def get_reply_field(table: pa.Table, name: str) -> pa.ChunkedArray:
    """Return the field `name` of `Reply` for each row of `table`, or null where the row has no reply."""
    return pc.struct_field(table["reply"], name)


def list_predictions(table: pa.Table) -> list[Prediction | None]:
    predictions: list[Prediction | None] = []
    for fields in table.drop_columns("row").to_pylist():
        fields["runners_up"] = tuple(Span(**span) for span in fields["runners_up"] or ())
        fields["reply"] = fields["reply"] and Reply(**fields["reply"])
        predictions.append(None if fields["text"] is None else Prediction(**fields))
    return predictions
