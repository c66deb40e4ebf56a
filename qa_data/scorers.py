"""Selects the metric of each question: by its script, or by the benchmark that the user names."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from qa_data.errors import InputError
from qa_data.metrics import (
    KORQUAD,
    MLQA_ARTICLES,
    MLQA_METRICS,
    OFFICIAL,
    OTHER_LANGUAGE,
    PER_CHARACTER,
    SCORER_NAMES,
    Metric,
)
from qa_data.text.scripts import Script, detect_script

if TYPE_CHECKING:
    from qa_data.dataset import Dataset, Example

_LANGUAGE_COLUMNS = ("context_language", "context_lang", "language", "lang")
_LANGUAGE_CODES = {
    "english": "en", "spanish": "es", "german": "de", "vietnamese": "vi", "arabic": "ar", "hindi": "hi", "chinese": "zh"
}  # fmt: skip
_MLQA_FILE_NAME = re.compile(r"context-([a-z]{2})-question-")
# Frequent words, or the letters of a script, that distinguish MLQA's space-separated languages.
_LANGUAGE_PATTERNS = {
    "en": r"\b(?:the|of|and|is|to|with|that|by|what|who|which|did|how|when|where)\b",
    "es": r"\b(?:el|la|los|las|del|que|y|por|con|una|se|en|de|qué|quién|cuál)\b",
    "de": r"\b(?:der|die|das|den|dem|und|ist|von|mit|im|ein|eine|wurde|wer|wie)\b",
    "vi": r"\b(?:của|là|và|các|những|được|trong|có|một|người|không|nào|gì)\b",
    "ar": r"[\u0600-\u06ff]+",
    "hi": r"[\u0900-\u097f]+",
}


def check_scorer_name(scorer: str) -> None:
    if scorer not in SCORER_NAMES:
        raise InputError(f"Unknown scorer '{scorer}'. Choose from: {', '.join(SCORER_NAMES)}.")


def detect_question_scripts(examples: Sequence[Example]) -> tuple[Script, ...]:
    """Return the script of each example. It is independent of the other `examples` and of their order.

    The passage's dominant script is used, because answers are spans of it. A minority script of the passage is used
    only if it is dominant in the question.
    """
    detect_passage_script = cache(detect_script)

    def detect_example_script(example: Example) -> Script:
        script, is_dominant = detect_passage_script(example.context)
        return script if is_dominant or detect_script(example.question) == (script, True) else "spaced"

    return tuple("spaced" if example.context.isascii() else detect_example_script(example) for example in examples)


def select_metrics(dataset: Dataset) -> tuple[tuple[Metric, ...], list[str]]:
    """Return the metric of each example, and notices that state what was inferred."""
    examples, scripts, scorer = dataset.examples, dataset.scripts, dataset.scorer
    if scorer == "mlqa":
        return _select_mlqa_metrics(dataset)
    if scorer:
        return ({"squad": OFFICIAL, "korquad": KORQUAD}[scorer],) * len(examples), []
    metrics: dict[Script, Metric] = {"spaced": OFFICIAL, "unspaced": PER_CHARACTER, "hangul": KORQUAD}
    rules: dict[Script, str] = {
        "unspaced": "are written without spaces, so their scores use the per-character metric "
        "and their lengths count characters",
        "hangul": "are in Korean, so their F1 counts characters, by KorQuAD's rule",
    }
    notices = [
        f"{count:,} of {len(examples):,} questions {rule}. --scorer selects a benchmark's own rule."
        for script, rule in rules.items()
        if (count := scripts.count(script))
    ]
    return tuple(map(metrics.__getitem__, scripts)), notices


def _select_mlqa_metrics(dataset: Dataset) -> tuple[tuple[Metric, ...], list[str]]:
    """Select each metric by the passage's language, taken from a column, else the file name, else the text."""
    file_match = _MLQA_FILE_NAME.search(dataset.root.name)
    count_matches = cache(_count_language_matches)
    get_total_matches = cache(lambda: sum(map(count_matches, dataset.root.passages), Counter[str]()))
    metrics, counts = [], Counter[tuple[str, str]]()
    for example, script in zip(dataset, dataset.scripts, strict=True):
        columns = {name.casefold(): value.strip().casefold() for name, value in example.extra.items()}
        if column := next((name for name in _LANGUAGE_COLUMNS if columns.get(name)), None):
            language, source = re.split("[-_]", columns[column])[0], f"the column '{column}'"
        elif file_match:
            language, source = file_match[1], "the file name"
        elif script == "unspaced":
            language, source = "zh", "the text"
        else:
            language, source = _select_language(count_matches(example.context), get_total_matches()), "the text"
        language = _LANGUAGE_CODES.get(language, language)
        if language not in MLQA_ARTICLES:
            language = "zh" if script == "unspaced" else OTHER_LANGUAGE
        metrics.append(MLQA_METRICS[language])
        counts[language, source] += 1
    summary = "; ".join(
        f"{language} for {count:,} of {len(dataset):,} questions, from {source}"
        for (language, source), count in sorted(counts.items())
    )
    return tuple(metrics), [f"MLQA's rule takes the language as {summary}. A `language` column overrides this."]


def _count_language_matches(text: str) -> Counter[str]:
    lowercase = text.lower()
    return Counter({language: len(re.findall(pattern, lowercase)) for language, pattern in _LANGUAGE_PATTERNS.items()})


def _select_language(passage_matches: Counter[str], total_matches: Counter[str]) -> str:
    """Return the top language of `total_matches`, unless another has over 4 times its count in `passage_matches`.

    The margin prevents foreign names in a passage from changing its language.
    """
    if not total_matches.total():
        return OTHER_LANGUAGE
    main_language = max(_LANGUAGE_PATTERNS, key=total_matches.__getitem__)
    language = max(_LANGUAGE_PATTERNS, key=passage_matches.__getitem__)
    return language if passage_matches[language] > 4 * passage_matches[main_language] else main_language
