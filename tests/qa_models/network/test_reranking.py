import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_data import Example
from qa_models.decoding import WindowSpans
from qa_models.network import reranking
from qa_models.network.inputs import TokenizedDataset
from qa_models.network.reranking_config import DEFAULT_RERANKING
from tests.qa_models.training.jobs import VECTORS


@given(st.lists(st.integers(1, 70), min_size=1, max_size=6), st.integers(20, 200), st.data())
def test_excerpt_contains_its_sentence_and_stays_in_its_window(sentence_lengths, window_size, data):
    context = " ".join(f"s{index} " * length + "." for index, length in enumerate(sentence_lengths))
    dataset = TokenizedDataset([Example("1", "Who?", context)], VECTORS, window_size, overlap=5)
    feature = data.draw(st.sampled_from(dataset.features))
    window = dataset.windows[feature.window_index]
    position = data.draw(st.integers(1, len(window.token_range)))
    excerpt_dataset, excerpts = reranking.select_low_margin_features(
        dataset, {feature: WindowSpans([position], [position], [-3.0], -3.0)}, DEFAULT_RERANKING
    )

    [excerpt], sentences = excerpt_dataset.windows, window.tokens.sentences
    sentence = {
        token for token in window.token_range if sentences[token] == sentences[window.token_range[position - 1]]
    }
    assert sentence <= set(excerpt.token_range) <= set(window.token_range)
    assert len(excerpt.token_range) == max(len(sentence), min(len(window.token_range), 55))
    assert excerpts[feature].positions.tolist() == [
        0,
        *(window.token_range.index(token) + 1 for token in excerpt.token_range),
    ]
    assert excerpt.word_ids.tolist() == window.word_ids[excerpts[feature].positions].tolist()


@pytest.mark.parametrize(("margin", "weight"), [(0.1, 0.4), (1.25, 0.2), (8, 0)])
def test_interpolation_is_a_geometric_mean_with_unchanged_mass(margin, weight):
    base, reranked = np.array([[0.1, 0.2, 0.3], [0.5, 0.1, 0.1]]), np.array([[0.7, 0.2, 0.1], [0.2, 0.2, 0.6]])
    padded = np.pad(np.log(reranked), ((0, 0), (0, 2)), constant_values=-np.inf)
    interpolated = reranking.interpolate_log_probabilities(
        np.log(base), padded, WindowSpans([1], [1], [-9.0], margin - 9), DEFAULT_RERANKING
    )
    mean = base ** (1 - weight) * reranked**weight
    assert np.exp(interpolated) == pytest.approx(mean / mean.sum(1, keepdims=True) * [[0.6], [0.7]])
