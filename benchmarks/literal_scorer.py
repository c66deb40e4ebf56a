"""The baseline for `evaluate`: a direct implementation of SQuAD 2.0's rules, one question at a time."""

import json
import re
import string
from collections import Counter
from pathlib import Path

from qa_data import Dataset

_PUNCTUATION = set(string.punctuation)


def _normalize_answer(text: str) -> str:
    unpunctuated = "".join(character for character in text.lower() if character not in _PUNCTUATION)
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", unpunctuated).split())


def _compute_f1(prediction: str, gold: str) -> float:
    predicted_tokens, gold_tokens = _normalize_answer(prediction).split(), _normalize_answer(gold).split()
    if not predicted_tokens or not gold_tokens:
        return float(predicted_tokens == gold_tokens)
    common_count = (Counter(predicted_tokens) & Counter(gold_tokens)).total()
    return 2 * common_count / (len(predicted_tokens) + len(gold_tokens))


def score_predictions(data: Dataset, path: Path) -> tuple[float, float]:
    """Return the EM and F1 of the predictions at `path`, without intervals."""
    predictions, exact, f1 = json.loads(path.read_bytes()), 0.0, 0.0
    for example in data:
        gold_texts = [gold for gold in example.gold_texts if _normalize_answer(gold)] or [""]
        exact += max(_normalize_answer(predictions[example.id]) == _normalize_answer(gold) for gold in gold_texts)
        f1 += max(_compute_f1(predictions[example.id], gold) for gold in gold_texts)
    return 100 * exact / len(data), 100 * f1 / len(data)
