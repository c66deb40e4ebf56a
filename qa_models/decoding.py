"""Span decoding and the windowing of long passages, for every model that runs inference."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from qa_models.interface import Prediction, Span

N_BEST_SIZE = 5


class WindowSpans(NamedTuple):
    """The best spans of one window, best first, as inclusive token positions."""

    start_indices: list[int]
    end_indices: list[int]
    log_probabilities: list[float]
    null_log_probability: float

    @property
    def no_answer_score(self) -> float:
        # A window without text has no span. A large finite score avoids NaN in later arithmetic.
        return self.null_log_probability - self.log_probabilities[0] if self.start_indices else 1e4


def split_into_windows(length: int, size: int, overlap: int) -> list[range]:
    """Cover `length` tokens with windows of at most `size` tokens, consecutive ones overlapping by `overlap`."""
    starts = range(0, max(1, length - overlap), size - overlap)
    return [range(start, min(start + size, length)) for start in starts]


def decode_top_spans(
    start: NDArray[np.float32], end: NDArray[np.float32], max_tokens: int, count: int = N_BEST_SIZE
) -> list[WindowSpans]:
    """Return the `count` most probable spans of at most `max_tokens` tokens for each window.

    `start` and `end` are (B, N) log-probabilities. Position 0 is the null token, and positions that
    may not begin or end an answer are -inf.
    """
    width = min(max_tokens, start.shape[1])
    padded = np.pad(end, ((0, 0), (0, width - 1)), constant_values=-np.inf)
    band = sliding_window_view(padded, width, axis=1)  # (B, N, width), a view
    best_end = end.copy()
    for offset in range(1, width):
        np.maximum(best_end, band[:, :, offset], out=best_end)
    best_by_start = start + best_end  # (B, N)
    best_by_start[:, 0] = -np.inf

    # The best `count` spans can only begin at the `count` best start positions.
    rows = np.arange(len(start))[:, None]
    top_starts = np.argsort(-best_by_start, axis=1, kind="stable")[:, :count]  # (B, count)
    scores = start[rows, top_starts][:, :, None] + band[rows, top_starts]  # (B, count, width)
    scores[top_starts == 0] = -np.inf
    scores = scores.reshape(len(start), -1)
    ranked = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    start_indices = top_starts[rows, ranked // width]
    top_scores = scores[rows, ranked]
    span_counts = np.isfinite(top_scores).sum(axis=1)
    columns = (start_indices, start_indices + ranked % width, top_scores, start[:, 0] + end[:, 0], span_counts)
    return [
        WindowSpans(starts[:span_count], ends[:span_count], span_scores[:span_count], null_score)
        for starts, ends, span_scores, null_score, span_count in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]


def build_prediction(context: str, spans: WindowSpans, starts: Sequence[int], ends: Sequence[int]) -> Prediction:
    """Extract `spans` from `context`. `starts` and `ends` are the character offsets of each window position."""
    spans_by_text: dict[str, Span] = {}
    for start_index, end_index, log_probability in zip(
        spans.start_indices, spans.end_indices, spans.log_probabilities, strict=True
    ):
        text = context[starts[start_index] : ends[end_index]]
        if text:
            spans_by_text.setdefault(text, Span(text, starts[start_index], ends[end_index], math.exp(log_probability)))
    best, *runners_up = list(spans_by_text.values())[:N_BEST_SIZE] or [Span("")]
    score = spans.no_answer_score
    return Prediction(*best, score, sigmoid(score), tuple(runners_up))


def select_best_window(decoded: Iterable[WindowSpans]) -> int:
    """Return the index in `decoded` of the window with the lowest no-answer score."""
    return int(np.argmin([spans.no_answer_score for spans in decoded]))


def select_window_to_explain(
    decode: Callable[[Sequence[int]], Iterable[WindowSpans]],
    offsets: Sequence[tuple[Sequence[int], Sequence[int]]],
    span: tuple[int, int] | None,
) -> int:
    """Return the index of the best window among those that contain `span`, or among all if none does.

    `offsets` has each window's start and end character offsets.
    `decode` runs the model on the given window indices, and is called only if there are several candidates.
    """
    extents = [(starts[min(1, len(starts) - 1)], ends[-1]) for starts, ends in offsets]
    containing = [index for index, (start, end) in enumerate(extents) if span and start <= span[0] and span[1] <= end]
    candidates = containing or range(len(extents))
    return candidates[select_best_window(decode(candidates)) if len(candidates) > 1 else 0]


def sigmoid(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
