"""Selects the excerpts that the reranker (the "second reader") scores, and combines its scores with the network's."""

from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_models.decoding import WindowSpans
from qa_models.network.inputs import Feature, TokenizedDataset, Window
from qa_models.network.layers.activations import AttentionWeights
from qa_models.network.reranking_config import RerankingConfig


class Excerpt(NamedTuple):
    feature: Feature
    """Indices into the dataset of excerpts."""
    positions: NDArray[np.int64]
    """The positions of the excerpt's null token and words in the original window."""


def get_excerpt_range(window: Window, start_position: int, end_position: int, config: RerankingConfig) -> range:
    """Return the tokens of the sentences from `start_position` to `end_position`, widened to the minimum length."""
    tokens, bounds = window.tokens, window.token_range
    sentences = tokens.find_sentence_tokens(*tokens.get_character_range(bounds[start_position - 1 : end_position]))
    start, stop = max(bounds.start, sentences.start), min(bounds.stop, sentences.stop)
    size = min(len(bounds), max(config.excerpt_tokens, stop - start))
    start -= round(config.fraction_before * (size - (stop - start)))
    start = min(max(start, bounds.start), bounds.stop - size)
    return range(start, start + size)


def build_excerpt_dataset(
    dataset: TokenizedDataset, spans: dict[Feature, tuple[int, int]], config: RerankingConfig
) -> TokenizedDataset:
    """Return a dataset with one feature per entry of `spans`, in order, whose window is the excerpt around the span."""
    excerpts = copy(dataset)
    excerpts.windows, excerpts.features = [], []
    excerpt_indices: dict[tuple[int, range], int] = {}
    for feature, span in spans.items():
        window = dataset.windows[feature.window_index]
        token_range = get_excerpt_range(window, *span, config)
        key = feature.window_index, token_range
        if key not in excerpt_indices:
            excerpt_indices[key] = len(excerpts.windows)
            word_ids = window.word_ids[_get_positions(window, token_range)]
            excerpts.windows.append(Window(window.tokens, token_range, word_ids))
        excerpts.features.append(Feature(feature.example_index, excerpt_indices[key]))
    return excerpts


def select_low_margin_features(
    dataset: TokenizedDataset, decoded_spans: dict[Feature, WindowSpans], config: RerankingConfig
) -> tuple[TokenizedDataset, dict[Feature, Excerpt]]:
    """Return an excerpt for each feature of `decoded_spans` whose top-2 margin is below `config.zero_weight_margin`."""
    best_spans = {
        feature: (spans.start_indices[0], spans.end_indices[0])
        for feature, spans in decoded_spans.items()
        if compute_reranker_weight(spans, config)
    }
    excerpt_dataset, excerpts = build_excerpt_dataset(dataset, best_spans, config), {}
    for feature, excerpt_feature in zip(best_spans, excerpt_dataset.features, strict=True):
        token_range = excerpt_dataset.windows[excerpt_feature.window_index].token_range
        excerpts[feature] = Excerpt(excerpt_feature, _get_positions(dataset.windows[feature.window_index], token_range))
    return excerpt_dataset, excerpts


def interpolate_log_probabilities(
    base: NDArray[np.float32], reranked: NDArray[np.float32], spans: WindowSpans, config: RerankingConfig
) -> NDArray[np.float32]:
    """Return the weighted geometric mean of `base` and `reranked`, rescaled to the probability mass of `base`.

    `base` and the result are (2, E) log-probabilities over an excerpt. `reranked` may have additional padding.
    """
    mean = base + compute_reranker_weight(spans, config) * (reranked[:, : base.shape[1]] - base)
    logsumexp = partial(np.logaddexp.reduce, axis=1, keepdims=True)
    interpolated: NDArray[np.float32] = mean + (logsumexp(base) - logsumexp(mean))
    return interpolated


def expand_maps_to_window(
    maps: list[AttentionWeights], positions: NDArray[np.int64], window_length: int
) -> list[AttentionWeights]:
    """Return the question-to-passage `maps` of an excerpt, with zero weight outside its `positions` in the window."""
    expanded_maps = []
    for source in maps:
        if (source.rows, source.columns) == ("question", "passage"):
            sentinel_count = int(source.has_sentinel)
            columns = [*range(sentinel_count), *(positions + sentinel_count).tolist()]
            weights = source.weights.new_zeros(*source.weights.shape[:2], sentinel_count + window_length)  # (1, M, N)
            weights[:, :, columns] = source.weights[:, :, : len(columns)]
            name = f"{source.name}, second reader"
            description = f"{source.description} The second reader sees only the likely sentence and its neighbors."
            expanded_maps.append(source._replace(name=name, description=description, weights=weights))
    return expanded_maps


def compute_reranker_weight(spans: WindowSpans, config: RerankingConfig) -> float:
    if not spans.start_indices:
        return 0
    best, second_best, *_ = sorted([spans.null_log_probability, *spans.log_probabilities[:2]], reverse=True)
    ramp_width = config.zero_weight_margin - config.full_weight_margin
    return config.weight * min(1, max(0, (config.zero_weight_margin - (best - second_best)) / ramp_width))


def _get_positions(window: Window, token_range: range) -> NDArray[np.int64]:
    """Return the positions in `window` of the null token and of the tokens in `token_range`."""
    positions = np.arange(token_range.start, token_range.stop + 1) - window.token_range.start
    positions[0] = 0
    return positions
