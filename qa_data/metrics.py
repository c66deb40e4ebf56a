"""Exact match and F1 as SQuAD 2.0, MLQA and KorQuAD define them, and the search for a no-answer threshold."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from qa_data.text.scripts import split_units

_ASCII_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_KORQUAD_SEPARATORS = re.compile("['\"《》<>〈〉()‘’]")
_MLQA_CHINESE_TOKEN = re.compile(r"[\u4e00-\u9fa5]|[^\s\u4e00-\u9fa5]+")

SCORER_NAMES = ("squad", "mlqa", "korquad")
OTHER_LANGUAGE = "other"
MLQA_ARTICLES = {
    "en": _ARTICLES.pattern,
    "es": r"\b(?:un|una|unos|unas|el|la|los|las)\b",
    "de": r"\b(?:ein|eine|einen|einem|eines|einer|der|die|das|den|dem|des)\b",
    "vi": r"\b(?:của|là|cái|chiếc|những)\b",
    "ar": "ال",  # Anywhere in a word, as in MLQA's script.
    "hi": None,
    "zh": None,
    OTHER_LANGUAGE: None,
}


def _tokenize_squad(text: str) -> list[str]:
    return _ARTICLES.sub(" ", _ASCII_PUNCTUATION.sub("", text.lower())).split()


def remove_punctuation(text: str) -> str:
    return "".join(character for character in text if not unicodedata.category(character).startswith("P"))


def _tokenize_characters(text: str) -> list[str]:
    return split_units(" ".join(_tokenize_squad(remove_punctuation(text))))


def _tokenize_mlqa(language: str, text: str) -> list[str]:
    text = _ASCII_PUNCTUATION.sub("", remove_punctuation(text.lower()))
    if articles := MLQA_ARTICLES[language]:
        text = re.sub(articles, " ", text)
    return _MLQA_CHINESE_TOKEN.findall(text) if language == "zh" else text.split()


def _tokenize_korquad_words(text: str) -> list[str]:
    return _ASCII_PUNCTUATION.sub("", _KORQUAD_SEPARATORS.sub(" ", text).lower()).split()


def _tokenize_korquad_characters(text: str) -> list[str]:
    return list("".join(_tokenize_korquad_words(text)))


def _count_common_tokens(predicted: list[str], gold: list[str]) -> int:
    common_tokens = set(predicted).intersection(gold)
    if len(common_tokens) > 8:  # `list.count` is faster on short answers, but quadratic on long ones.
        return (Counter(predicted) & Counter(gold)).total()
    return sum(min(predicted.count(token), gold.count(token)) for token in common_tokens)


@lru_cache(maxsize=1 << 16)
def _tokenize_gold(tokenize: Callable[[str], list[str]], gold: str) -> list[str]:
    """Memoize `tokenize(gold)`, because every model is scored against the same gold answers."""
    return tokenize(gold)


@dataclass(frozen=True)
class Metric:
    """A benchmark's rules for exact match and F1."""

    name: str
    tokenize: Callable[[str], list[str]]
    """Normalizes an answer and splits it into the tokens that F1 counts."""
    exact_match_tokenize: Callable[[str], list[str]] | None = None
    """Replaces `tokenize` for exact match, if set."""

    def is_exact_match(self, first: str, second: str) -> bool:
        tokenize = self.exact_match_tokenize or self.tokenize
        return tokenize(first) == tokenize(second)

    def score(self, prediction: str, golds: Sequence[str]) -> tuple[float, float]:
        """Return exact match and F1, from 0 to 1, against the best of `golds`. Empty `golds` means unanswerable."""
        if not prediction:
            return (0.0, 0.0) if any(map(self.tokenize, golds)) else (1.0, 1.0)
        if self is OFFICIAL and len(prediction) > 3 and prediction[:4].isalnum() and prediction in golds:
            return 1.0, 1.0  # Fast path: four alphanumeric characters are not an article, so tokens remain.
        predicted_tokens = self.tokenize(prediction)
        if not predicted_tokens:
            return self.score("", golds)
        best_f1 = 0.0
        for gold in set(golds):
            gold_tokens = _tokenize_gold(self.tokenize, gold)
            if gold_tokens == predicted_tokens and (
                not self.exact_match_tokenize or self.is_exact_match(prediction, gold)
            ):
                return 1.0, 1.0
            common_count = _count_common_tokens(predicted_tokens, gold_tokens)
            best_f1 = max(best_f1, 2 * common_count / (len(predicted_tokens) + len(gold_tokens)))
        return 0.0, best_f1


OFFICIAL = Metric("official SQuAD 2.0", _tokenize_squad)
PER_CHARACTER = Metric("per-character", _tokenize_characters)
KORQUAD = Metric("KorQuAD", _tokenize_korquad_characters, _tokenize_korquad_words)
MLQA_METRICS = {code: Metric(f"MLQA ({code})", partial(_tokenize_mlqa, code)) for code in MLQA_ARTICLES}
METRICS_BY_NAME = {metric.name: metric for metric in (OFFICIAL, PER_CHARACTER, KORQUAD, *MLQA_METRICS.values())}


def compute_threshold_curve(
    no_answer_scores: NDArray[np.float64], if_answered: NDArray[np.float64], if_abstained: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return every threshold that changes the result, and the sum of the questions' values at each.

    A model abstains where `no_answer_scores` is strictly above the threshold, so tied scores change together.
    `if_answered` and `if_abstained` are (questions,) or (questions, columns). The first threshold always abstains.
    """
    order = np.argsort(no_answer_scores, kind="stable")
    scores = no_answer_scores[order]
    is_last_of_tie = np.append(scores[1:] != scores[:-1], True)
    gains = np.cumsum((if_answered - if_abstained)[order], axis=0)[is_last_of_tie]
    totals = if_abstained.sum(axis=0) + np.concatenate([np.zeros_like(gains[:1]), gains])
    return np.append(scores[0] - 1e-6 * max(1, abs(scores[0])), scores[is_last_of_tie]), totals


def find_best_threshold(
    no_answer_scores: NDArray[np.float64], if_answered: NDArray[np.float64], if_abstained: NDArray[np.float64]
) -> tuple[float, float]:
    """Return the threshold of `compute_threshold_curve` with the highest mean value, and that mean."""
    thresholds, totals = compute_threshold_curve(no_answer_scores, if_answered, if_abstained)
    best_index = int(totals.round(9).argmax())
    return float(thresholds[best_index]), float(totals[best_index] / len(no_answer_scores))
