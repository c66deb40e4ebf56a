import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models import Prediction
from qa_models.decoding import build_prediction, decode_top_spans, split_into_windows


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 35), st.integers(1, 8), st.booleans())
def test_decode_top_spans_matches_exhaustive_search(seed, length, max_tokens, count, has_ties):
    rng = np.random.default_rng(seed)
    start, end = (-rng.exponential(3, (2, 3, length))).round(0 if has_ties else 6).astype(np.float32)
    is_masked = rng.random((3, length)) < 0.2
    is_masked[:, 0] = False
    start[is_masked] = end[is_masked] = -np.inf
    for row, decoded in enumerate(decode_top_spans(start, end, max_tokens, count)):
        scores_by_span = {
            (i, j): start[row, i] + end[row, j] for i in range(1, length) for j in range(i, min(length, i + max_tokens))
        }
        assert decoded.log_probabilities == sorted(filter(np.isfinite, scores_by_span.values()), reverse=True)[:count]
        spans = list(zip(decoded.start_indices, decoded.end_indices, strict=True))
        assert [scores_by_span[span] for span in spans] == decoded.log_probabilities
        assert len(set(spans)) == len(spans)
        assert decoded.null_log_probability == start[row, 0] + end[row, 0]


@given(st.integers(0, 300), st.integers(2, 40), st.data())
def test_split_into_windows_covers_every_span_within_the_overlap(length, size, data):
    overlap = data.draw(st.integers(0, size - 1))
    windows = split_into_windows(length, size, overlap)
    assert max(map(len, windows)) <= size
    assert (len(windows) == 1) == (length <= size)
    for start_index in range(length):
        assert any(start_index in window and min(start_index + overlap, length - 1) in window for window in windows)


def test_prediction_keeps_best_span_when_abstaining():
    start, end = np.log(np.array([[[0.6, 0.1, 0.3]], [[0.5, 0.1, 0.4]]], np.float32))
    prediction = build_prediction("old  mill", decode_top_spans(start, end, 15)[0], [0, 0, 5], [0, 3, 9])
    assert prediction[:3] == ("mill", 5, 9)
    assert [span.text for span in prediction.runners_up] == ["old  mill", "old"]
    assert prediction.no_answer_probability == pytest.approx(0.3 / 0.42)
    assert (prediction.answer(0), prediction.answer(1), prediction.answer(None)) == ("", "mill", "mill")
    assert Prediction("mill", no_answer_score=1).answer(1) == "mill"
