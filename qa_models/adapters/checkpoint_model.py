"""A checkpoint directory as a model. Torch is imported on the first prediction."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from qa_data import Dataset, Example
from qa_data.storage import hash_values
from qa_data.text.tokens import tokenize
from qa_models.checkpoint.card import build_card
from qa_models.checkpoint.store import Checkpoint
from qa_models.checkpoint.stored_predictions import read_stored_predictions
from qa_models.interface import Attribution, Explanation, ModelCard, ModelInfo, Prediction, Settings
from qa_models.precomputed import PrecomputedPredictions
from qa_models.runtime.resolution import resolve_runtime, verify_runtime

if TYPE_CHECKING:
    from qa_models.network.predictor import Predictor


class TrainedModel:
    def __init__(self, directory: Path, settings: Settings) -> None:
        self.checkpoint = checkpoint = Checkpoint.open(directory)
        max_answer_tokens = settings.max_answer_tokens or checkpoint.network.max_answer_tokens
        self._settings, self._runtime = settings, resolve_runtime(settings)
        self._load_lock = threading.Lock()
        self._predictor: Predictor | None = None
        description = checkpoint.network.description
        self.info = ModelInfo(
            name=directory.resolve().name,
            fingerprint=hash_values(checkpoint.fingerprint, max_answer_tokens, *self._runtime),
            threshold=checkpoint.tuning.threshold,
            description=f"{description}, and a second reader" if checkpoint.second_reader else description,
            english_only=not checkpoint.has_own_vectors,
            max_answer_tokens=max_answer_tokens,
            tuned_on=checkpoint.tuning.data or None,
            tuning_passages=frozenset(checkpoint.tuning.passages.split()),
        )

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        return self._get_predictor().predict(examples)

    def explain(self, example: Example, span: tuple[int, int] | None = None) -> Explanation:
        return self._get_predictor().explain(example, span)

    def attribute_span(self, example: Example, span: tuple[int, int], abstains: bool = False) -> Attribution:
        return self._get_predictor().attribute_span(example, span, abstains)

    def answer_lengths(self, answers: Sequence[str]) -> list[int]:
        return [len(tokenize(answer).words) for answer in answers]

    def get_card(self) -> ModelCard:
        return build_card(self.checkpoint)

    def get_precomputed(self, data: Dataset) -> PrecomputedPredictions | None:
        """Stored predictions are fp32, which also serves `precision="auto"`, at the default `max_answer_tokens`."""
        is_default_length = self.info.max_answer_tokens == self.checkpoint.network.max_answer_tokens
        if self._settings.precision == "bf16" or not is_default_length:
            return None
        return read_stored_predictions(self.checkpoint, data)

    def _get_predictor(self) -> Predictor:
        with self._load_lock:
            if self._predictor is None:
                from qa_models.network.predictor import Predictor

                verify_runtime(self._settings, self._runtime)
                device, precision = self._runtime
                self._predictor = Predictor.from_checkpoint(
                    self.checkpoint, precision, device, self.info.max_answer_tokens
                )
            return self._predictor
