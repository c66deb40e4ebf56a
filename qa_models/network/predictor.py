"""Runs a network over examples: batching, decoding, reranking and explanations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from qa_data import Example
from qa_data.text.tokens import tokenize
from qa_models import decoding
from qa_models.checkpoint.store import CONFIG_FILE, Checkpoint, build_damage_error
from qa_models.checkpoint.vectors import WordVectors
from qa_models.checkpoint.weights import Weights, split_reranker_weights
from qa_models.decoding import WindowSpans
from qa_models.integrated_gradients import Target, integrate_gradients
from qa_models.interface import NULL_TOKEN, AttentionMap, Attribution, Axis, Explanation, Prediction, Side, Token
from qa_models.network import attribution
from qa_models.network.config import NetworkConfig
from qa_models.network.inputs import MAX_QUESTION_TOKENS, Feature, TokenizedDataset, Window
from qa_models.network.layers.activations import AttentionWeights
from qa_models.network.layers.recurrent import keep_cuda_rnns_in_fp32
from qa_models.network.model import QANetwork
from qa_models.network.reranking import (
    Excerpt,
    compute_reranker_weight,
    expand_maps_to_window,
    interpolate_log_probabilities,
    select_low_margin_features,
)
from qa_models.network.reranking_config import DEFAULT_RERANKING, RerankingConfig
from qa_models.runtime.cpu import CORE_COUNT, map_parallel
from qa_models.runtime.device import select_device, select_dtype

WINDOW_TOKENS, WINDOW_OVERLAP = 800, 200
BATCH_TOKENS = {"cpu": 6_000, "cuda": 60_000, "mps": 24_000}


class WeightMismatchError(ValueError):
    """The names or shapes of the weights are not those of the configured network."""


class DecodedFeature(NamedTuple):
    spans: WindowSpans
    log_probabilities: np.ndarray  # (2, N): start and end


class Predictor:
    """Stateless between calls, and therefore thread-safe."""

    def __init__(
        self,
        config: NetworkConfig,
        weights: Weights,
        vectors: WordVectors,
        precision: str,
        cores: int = CORE_COUNT,
        reranker_config: NetworkConfig | None = None,
        reranking: RerankingConfig = DEFAULT_RERANKING,
        device: str = "auto",
    ) -> None:
        self.config, self.vectors, self.cores, self.reranking = config, vectors, cores, reranking
        self.device = select_device(device)
        network_weights, reranker_weights = split_reranker_weights(weights)
        self._reranker = reranker_config and Predictor(
            reranker_config, reranker_weights, vectors, precision, cores, device=device
        )
        self.network = QANetwork(config, vectors.size)
        try:
            self.network.load_state_dict({name: torch.from_numpy(tensor) for name, tensor in network_weights.items()})
        except RuntimeError as error:
            raise WeightMismatchError(str(error)) from error
        self.network.to(self.device, select_dtype(precision, self.device)).eval()
        keep_cuda_rnns_in_fp32(self.network)

    @classmethod
    def from_checkpoint(
        cls, checkpoint: Checkpoint, precision: str, device: str = "auto", max_answer_tokens: int | None = None
    ) -> Predictor:
        """Load the weights of `checkpoint`. Raises `InputError` if they do not match its config."""
        network, reranker_config, reranking = checkpoint.network, checkpoint.second_reader, checkpoint.reranking
        config = replace(network, max_answer_tokens=max_answer_tokens or network.max_answer_tokens)
        weights, vectors = checkpoint.read_weights(), checkpoint.read_vectors()
        try:
            return cls(config, weights, vectors, precision, CORE_COUNT, reranker_config, reranking, device)
        except WeightMismatchError as error:
            cause = f"the network in {CONFIG_FILE} does not match the tensors in {checkpoint.weights_path.name}"
            raise build_damage_error(checkpoint.directory, cause) from error

    def tokenize_examples(self, examples: Sequence[Example]) -> TokenizedDataset:
        return TokenizedDataset(examples, self.vectors, WINDOW_TOKENS, WINDOW_OVERLAP)

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        dataset = self.tokenize_examples(examples)
        return self.build_predictions(dataset, self.decode_features(dataset, dataset.features))

    def decode_features(self, dataset: TokenizedDataset, features: list[Feature]) -> dict[Feature, DecodedFeature]:
        decoded = self._decode_in_batches(dataset, features)
        if self._reranker:
            spans = {feature: result.spans for feature, result in decoded.items()}
            excerpt_dataset, excerpts = select_low_margin_features(dataset, spans, self.reranking)
            reranked = self._reranker._decode_in_batches(excerpt_dataset, excerpt_dataset.features)
            decoded |= self._apply_reranking(dataset, decoded, excerpts, reranked)
        return decoded

    @staticmethod
    def build_predictions(dataset: TokenizedDataset, decoded: dict[Feature, DecodedFeature]) -> list[Prediction]:
        """Return one prediction per example of `dataset`, from the best of its windows in `decoded`."""
        features_by_example = defaultdict(list)
        for feature in dataset.features:
            features_by_example[feature.example_index].append(feature)
        offsets = [window.get_offsets() for window in dataset.windows]
        predictions = []
        for index, example in enumerate(dataset.examples):
            features = features_by_example[index]
            spans = [decoded[feature].spans for feature in features]
            best_index = decoding.select_best_window(spans) if len(features) > 1 else 0
            window_offsets = offsets[features[best_index].window_index]
            predictions.append(decoding.build_prediction(example.context, spans[best_index], *window_offsets))
        return predictions

    def explain(self, example: Example, span: tuple[int, int] | None) -> Explanation:
        dataset = self.tokenize_examples([example])
        window_index = self._select_window(dataset, span)
        decoded, maps = self._decode_with_attention(dataset, dataset.features[window_index])
        question, passage_words = _list_words(example, dataset.windows[window_index])
        passage = (NULL_TOKEN, *passage_words)
        axes: dict[Side, tuple[Token, ...]] = {"passage": passage, "question": question or (NULL_TOKEN,)}
        start, end = np.exp(decoded.log_probabilities[:, : len(passage)])
        labeled_maps = tuple(_label_axes(attention, axes) for attention in maps)
        return Explanation(passage, axes["question"], start, end, labeled_maps, window_index, len(dataset.windows))

    def attribute_span(self, example: Example, span: tuple[int, int], abstains: bool) -> Attribution:
        dataset = self.tokenize_examples([example])
        window_index = self._select_window(dataset, span)
        window, feature = dataset.windows[window_index], dataset.features[window_index]
        target = Target.from_offsets(*window.get_offsets(), span, abstains)
        question, passage = _list_words(example, window)
        network = attribution.ScaledNetwork(self.network, dataset, feature)
        reranker = self._build_scaled_reranker(dataset, feature)

        def compute_scores(scales: torch.Tensor) -> torch.Tensor:
            scores = attribution.compute_scaled_log_probabilities(network, reranker, scales, len(question))
            return target.compute_scores(scores)

        batch_size = BATCH_TOKENS["cpu"] // dataset.get_length(feature)
        integral = integrate_gradients(compute_scores, len(question) + len(passage), batch_size, attribution.DEVICE)
        return Attribution(question, passage, *integral, window_index, len(dataset.windows))

    def _select_window(self, dataset: TokenizedDataset, span: tuple[int, int] | None) -> int:
        """Return the index of the window to explain. `dataset` has one example."""

        def decode_windows(indices: Sequence[int]) -> list[WindowSpans]:
            features = [dataset.features[index] for index in indices]
            decoded = self.decode_features(dataset, features)
            return [decoded[feature].spans for feature in features]

        offsets = [window.get_offsets() for window in dataset.windows]
        return decoding.select_window_to_explain(decode_windows, offsets, span)

    def _build_scaled_reranker(self, dataset: TokenizedDataset, feature: Feature) -> attribution.ScaledReranker | None:
        """Return None if no reranker takes part in the prediction for `feature`."""
        if not self._reranker:
            return None
        spans = self._decode_in_batches(dataset, [feature])[feature].spans
        excerpt_dataset, excerpts = select_low_margin_features(dataset, {feature: spans}, self.reranking)
        if not excerpts:
            return None
        excerpt_feature, positions = excerpts[feature]
        network = attribution.ScaledNetwork(self._reranker.network, excerpt_dataset, excerpt_feature)
        return attribution.ScaledReranker(network, positions, compute_reranker_weight(spans, self.reranking))

    def _decode_in_batches(self, dataset: TokenizedDataset, features: list[Feature]) -> dict[Feature, DecodedFeature]:
        def decode_batch(batch: list[Feature]) -> Iterable[tuple[Feature, DecodedFeature]]:
            return zip(batch, self._decode_scores(self._run_network(dataset, batch)[0]), strict=True)

        results = map_parallel(decode_batch, self._split_into_batches(dataset, features), self.device, self.cores)
        return dict(chain.from_iterable(results))

    def _apply_reranking(
        self,
        dataset: TokenizedDataset,
        decoded: dict[Feature, DecodedFeature],
        excerpts: dict[Feature, Excerpt],
        reranked: dict[Feature, DecodedFeature],
    ) -> dict[Feature, DecodedFeature]:
        """Decode the features in `excerpts` again, after interpolating their scores in `decoded` and `reranked`."""
        results: dict[Feature, DecodedFeature] = {}
        for batch in self._split_into_batches(dataset, list(excerpts)):
            scores = np.full((len(batch), 2, dataset.get_length(batch[0])), -np.inf, np.float32)
            for row, feature in zip(scores, batch, strict=True):
                (spans, base_scores), (excerpt_feature, positions) = decoded[feature], excerpts[feature]
                length = dataset.get_length(feature)
                row[:, :length] = base_scores[:, :length]
                row[:, positions] = interpolate_log_probabilities(
                    base_scores[:, positions], reranked[excerpt_feature].log_probabilities, spans, self.reranking
                )
            results.update(zip(batch, self._decode_scores(scores), strict=True))
        return results

    def _decode_with_attention(
        self, dataset: TokenizedDataset, feature: Feature
    ) -> tuple[DecodedFeature, list[AttentionWeights]]:
        [(scores, maps)] = map_parallel(
            lambda _: self._run_network(dataset, [feature], record_heads=True), [None], self.device, self.cores
        )
        [decoded] = self._decode_scores(scores)
        if not self._reranker:
            return decoded, maps
        excerpt_dataset, excerpts = select_low_margin_features(dataset, {feature: decoded.spans}, self.reranking)
        if not excerpts:
            return decoded, maps
        excerpt_feature, positions = excerpts[feature]
        reranked, reranker_maps = self._reranker._decode_with_attention(excerpt_dataset, excerpt_feature)
        results = self._apply_reranking(dataset, {feature: decoded}, excerpts, {excerpt_feature: reranked})
        return results[feature], maps + expand_maps_to_window(reranker_maps, positions, dataset.get_length(feature))

    def _decode_scores(self, scores: np.ndarray) -> list[DecodedFeature]:  # (B, 2, N)
        spans = decoding.decode_top_spans(scores[:, 0], scores[:, 1], self.config.max_answer_tokens)
        return list(map(DecodedFeature, spans, scores, strict=True))

    def _run_network(
        self, dataset: TokenizedDataset, features: list[Feature], record_heads: bool = False
    ) -> tuple[np.ndarray, list[AttentionWeights]]:
        with torch.inference_mode():
            scores, maps = self.network(dataset.build_batch(features, self.device), record_heads)  # (B, 2, N)
        lengths = np.array([dataset.get_length(feature) for feature in features])
        is_padding = np.arange(scores.shape[2]) >= lengths[:, None, None]
        return np.where(is_padding, np.float32(-np.inf), scores.cpu().numpy()), maps

    def _split_into_batches(self, dataset: TokenizedDataset, features: list[Feature]) -> Iterator[list[Feature]]:
        """Yield the longest `features` first, which balances the cores. Features on one window stay adjacent."""
        features = sorted(features, key=lambda feature: (-dataset.get_length(feature), feature.window_index))
        start = 0
        while start < len(features):
            batch_size = max(8, BATCH_TOKENS[self.device.type] // max(32, dataset.get_length(features[start])) // 8 * 8)
            yield features[start : start + batch_size]
            start += batch_size


def _list_words(example: Example, window: Window) -> tuple[tuple[Token, ...], tuple[Token, ...]]:
    """Return the question and passage tokens that the network reads, without the null token."""
    question_tokens = tokenize(example.question)
    question = _slice_tokens(example.question, question_tokens.starts.tolist(), question_tokens.ends.tolist())
    return question[:MAX_QUESTION_TOKENS], _slice_tokens(example.context, *window.get_offsets())[1:]


def _slice_tokens(text: str, starts: Sequence[int], ends: Sequence[int]) -> tuple[Token, ...]:
    return tuple(Token(text[start:end], start, end) for start, end in zip(starts, ends, strict=True))


def _label_axes(attention: AttentionWeights, axes: dict[Side, tuple[Token, ...]]) -> AttentionMap:
    axes = axes | {"step": tuple(map(Token, attention.step_labels))}
    sentinel = (Token("[sentinel]"),) if attention.has_sentinel else ()
    rows = Axis(attention.rows, axes[attention.rows])
    columns = Axis(attention.columns, sentinel + axes[attention.columns])
    weights = attention.weights[0, ..., : len(rows.tokens), : len(columns.tokens)].float().cpu().numpy()
    return AttentionMap(attention.name, attention.description, rows, columns, weights)
