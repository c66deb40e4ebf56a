"""Detects whether a model can abstain by running 16 fixed probe examples. `config.json` does not record this."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from qa_data import Example
from qa_data.storage import read_cache_entry, write_cache_entry
from qa_models.interface import Prediction

# By question. Each passage answers its question and none of the others.
_PROBE_PASSAGES = {
    "Who repaired the clock?": "The clock in the town hall stopped last winter. Marta Keller repaired it in March.",
    "How many goats live on the farm?": "The farm lies at the end of a narrow valley. Forty goats live there.",
    "When did the ferry first sail?": "A ferry links the two islands. It first sailed in 1962, and still runs daily.",
    "What is the soup made from?": "The soup is made from red lentils. Cooks serve it hot, with a slice of lemon.",
}
# A uniform distribution gives each of a short passage's 200 spans 0.005.
_MIN_TRAINED_PROBABILITY = 0.05


class ProbeResult(NamedTuple):
    abstains: bool
    """Whether the model was trained on unanswerable questions. If not, its null logits are noise."""
    guesses: bool
    """Whether its span probabilities are nearly uniform on easy questions, as for a head saved before fine-tuning."""

    @classmethod
    def measure(cls, predict: Callable[[Sequence[Example]], Sequence[Prediction]]) -> ProbeResult:
        """Call `predict` on every question and passage pair. A model that can abstain does so on unrelated pairs."""
        examples = [
            Example("", question, passage) for question in _PROBE_PASSAGES for passage in _PROBE_PASSAGES.values()
        ]
        related, unrelated = list[Prediction](), list[Prediction]()
        for example, prediction in zip(examples, predict(examples), strict=True):
            (related if _PROBE_PASSAGES[example.question] == example.context else unrelated).append(prediction)
        abstains = 2 * sum(not prediction.answer(threshold=0) for prediction in unrelated) >= len(unrelated)
        guesses = not abstains and all(
            (prediction.probability or 0) < _MIN_TRAINED_PROBABILITY for prediction in related
        )
        return cls(abstains, guesses)

    @classmethod
    def read(cls, path: Path) -> ProbeResult | None:
        entry = read_cache_entry(path)
        return None if entry is None else cls(**json.loads(bytes(entry)))

    def save(self, path: Path) -> None:
        write_cache_entry(path, json.dumps(self._asdict()).encode())
