"""The trained model that a run depends on: the initial weights of a warm start, or the base of a new reranker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from qa_data import InputError, Progress
from qa_models.checkpoint.store import Checkpoint, read_history
from qa_models.checkpoint.weights import Weights, merge_reranker_weights, split_reranker_weights
from qa_models.network import reranking
from qa_models.network.config import NetworkConfig
from qa_models.network.inputs import TokenizedDataset
from qa_models.network.predictor import Predictor
from qa_models.network.reranking_config import DEFAULT_RERANKING
from qa_models.training.batches import build_targets

History = list[dict[str, float]]

WARM_START_LEARNING_RATE = 0.0005  # A quarter of the default, so that a small dataset changes the weights less.
FEATURES_PER_REPORT = 512
_MODEL_LEVEL_KEYS = ("parameters", "questions_per_core_second", "tuning_scores", "learnt_passages")
"""The keys of a training record that describe the whole model, not one run."""


class CombinedNetworks(NamedTuple):
    config: NetworkConfig
    reranker_config: NetworkConfig | None
    weights: Weights


@dataclass(frozen=True)
class WarmStart:
    """The run is initialized with the main network of `checkpoint`. Its reranker, if any, stays frozen."""

    checkpoint: Checkpoint
    weights: Weights
    reranker_weights: Weights
    history: History

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> WarmStart:
        return cls(checkpoint, *_read_checked_weights(checkpoint), read_history(checkpoint.directory))

    def get_overrides(self, preset: str, recipe_name: str) -> dict[str, str]:
        """Return the settings that replace those of `preset` and `recipe_name`, as `--set` strings."""
        checkpoint = self.checkpoint
        if preset != checkpoint.preset:
            raise InputError(f"{checkpoint.directory} holds a {checkpoint.preset}. Give that as PRESET, not {preset}.")
        recipe_overrides = {"learning_rate": WARM_START_LEARNING_RATE} if recipe_name == "default" else {}
        return {name: str(value) for name, value in (vars(checkpoint.network) | recipe_overrides).items()}

    def combine_networks(self, config: NetworkConfig, weights: Weights) -> CombinedNetworks:
        merged_weights = merge_reranker_weights(weights, self.reranker_weights)
        return CombinedNetworks(config, self.checkpoint.second_reader, merged_weights)

    def merge_record(self, record: dict[str, Any]) -> dict[str, Any]:
        stored = self.checkpoint.training
        stage = {key: stored[key] for key in record if key not in _MODEL_LEVEL_KEYS}
        stages = [*stored.get("earlier", []), stage | {"dropout": self.checkpoint.network.dropout}]
        reranker_record = {"second_reader": stored["second_reader"]} if self.checkpoint.second_reader else {}
        return record | {"earlier": stages} | reranker_record

    def merge_history(self, history: History) -> History:
        return _concatenate_histories(self.history, [record | {"trained_further": True} for record in history])


@dataclass(frozen=True)
class RerankerBase:
    """The run trains a reranker for the main network of `checkpoint`, which stays frozen."""

    checkpoint: Checkpoint
    weights: Weights
    history: History

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> RerankerBase:
        """An existing reranker in `checkpoint` is omitted."""
        history = [record for record in read_history(checkpoint.directory) if not record.get("second_reader")]
        return cls(checkpoint, _read_checked_weights(checkpoint)[0], history)

    def build_excerpts(
        self,
        dataset: TokenizedDataset,
        precision: str,
        cores: int,
        progress: Progress | None = None,
        should_stop: Callable[[], bool] = lambda: False,
        device: str = "auto",
    ) -> TokenizedDataset | None:
        """Return the excerpts of `dataset` around each gold answer, or else around the base network's top span.

        Returns None if `should_stop` returns true first.
        """
        spans = build_targets(dataset)
        predictor = Predictor(self.checkpoint.network, self.weights, dataset.vectors, precision, cores, device=device)
        unanswerable = sorted((feature for feature in spans if spans[feature] == (0, 0)), key=dataset.get_length)
        for start in range(0, len(unanswerable), FEATURES_PER_REPORT):
            if should_stop():
                return None
            if progress:
                progress(start / len(unanswerable))
            chunk = unanswerable[start : start + FEATURES_PER_REPORT]
            for feature, (top_spans, _) in predictor.decode_features(dataset, chunk).items():
                if top_spans.start_indices:
                    spans[feature] = top_spans.start_indices[0], top_spans.end_indices[0]
                else:
                    del spans[feature]
        return reranking.build_excerpt_dataset(dataset, spans, DEFAULT_RERANKING)

    def combine_networks(self, config: NetworkConfig, weights: Weights) -> CombinedNetworks:
        return CombinedNetworks(self.checkpoint.network, config, merge_reranker_weights(self.weights, weights))

    def merge_record(self, record: dict[str, Any]) -> dict[str, Any]:
        base_record = {key: value for key, value in self.checkpoint.training.items() if key != "report_scores"}
        reranker_record = {key: value for key, value in record.items() if key not in _MODEL_LEVEL_KEYS}
        return base_record | {key: record[key] for key in _MODEL_LEVEL_KEYS} | {"second_reader": reranker_record}

    def merge_history(self, history: History) -> History:
        return _concatenate_histories(self.history, [record | {"second_reader": True} for record in history])


def _read_checked_weights(checkpoint: Checkpoint) -> tuple[Weights, Weights]:
    """Return the weights of the main network and the reranker. Raises `InputError` if they do not match the config."""
    Predictor.from_checkpoint(checkpoint, "fp32", "cpu")
    return split_reranker_weights(checkpoint.read_weights())


def _concatenate_histories(earlier: History, later: History) -> History:
    """Append `later` to `earlier`, offsetting its steps and epochs."""
    offsets = earlier[-1] if earlier else {"step": 0, "epoch": 0}
    return earlier + [record | {key: record[key] + offsets[key] for key in ("step", "epoch")} for record in later]
