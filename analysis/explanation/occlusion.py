"""Measures what an answer depends on by removing one segment of the input at a time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.explanation.counterfactuals import require_inference_support
from analysis.results.error_kinds import find_answer_span
from analysis.rewrites import tokenize_passage
from qa_data import Example
from qa_models import Model, Prediction, Settings
from qa_models.abstention import predict_normalized

MAX_OCCLUDED_LENGTH = 4_200  # Characters. Every dev passage is shorter; longer ones are truncated around the answer.
WORD_RADIUS = 15  # Passage tokens on each side of the answer.
MAX_QUESTION_WORDS = 60


class Dependence(NamedTuple):
    answer: str
    """Empty if the model abstains."""
    support: float
    """The probability of `answer` with nothing removed."""
    probed: tuple[int, int]
    """The character range of the passage that the model received."""
    parts: pd.DataFrame
    """A row per removed segment: `level`, `text`, `start`, `end`, the resulting `answer`, and the `drop` in support."""


def dependence(
    model: Model,
    example: Example,
    prediction: Prediction,
    threshold: float | None,
    passage_marker: str | None = None,
    settings: Settings | None = None,
) -> Dependence:
    """Run `model` on `example` without each sentence, each word near `prediction`, and each question word.

    `passage_marker` and `settings` are as in `ask`.
    """
    require_inference_support(model)
    passage_tokens, context = tokenize_passage(example.context), example.context
    span = find_answer_span(example, prediction.text, prediction.start) or (0, 0)
    sentences, low, high = passage_tokens.get_sentence_ranges(), 0, len(context)
    if len(context) > MAX_OCCLUDED_LENGTH and (sentences := _select_nearby_sentences(sentences, span)):
        low, high = sentences[0][0], sentences[-1][1]

    answer_indices = passage_tokens.find_covering_tokens(*span)
    nearby_indices = range(
        max(0, answer_indices.start - WORD_RADIUS), min(len(passage_tokens.words), answer_indices.stop + WORD_RADIUS)
    )
    segments = [("sentence", start, end) for start, end in sentences]
    for index in nearby_indices:
        start, end = int(passage_tokens.starts[index]), int(passage_tokens.ends[index])
        if index not in answer_indices and not passage_tokens.is_punctuation[index] and low <= start and end <= high:
            segments.append(("passage word", start, end))
    question_tokens = tokenize_passage(example.question)
    segments += [
        ("question word", int(question_tokens.starts[index]), int(question_tokens.ends[index]))
        for index in np.flatnonzero(~question_tokens.is_punctuation)[:MAX_QUESTION_WORDS]
    ]

    def remove_segment(level: str, start: int, end: int) -> Example:
        example_id = f"{level} {start}"
        if level == "question word":
            return Example(example_id, example.question[:start] + example.question[end:], context[low:high])
        return Example(example_id, example.question, context[low:start] + context[end:high])

    variants = [Example("unchanged", example.question, context[low:high])]
    variants += [remove_segment(*segment) for segment in segments]
    baseline, *occluded_predictions = predict_normalized(model, variants, passage_marker, settings)
    answer = baseline.answer(threshold)
    support = compute_support(baseline, answer, threshold)
    frame = pd.DataFrame(segments, columns=["level", "start", "end"])
    texts = [(example.question if level == "question word" else context)[start:end] for level, start, end in segments]
    frame.insert(1, "text", texts)
    frame["answer"] = [occluded.answer(threshold) for occluded in occluded_predictions]
    frame["drop"] = [support - compute_support(occluded, answer, threshold) for occluded in occluded_predictions]
    return Dependence(answer, support, (low, high), frame)


def _select_nearby_sentences(sentences: list[tuple[int, int]], span: tuple[int, int]) -> list[tuple[int, int]]:
    """Return the `sentences` near `span`. One that extends far from `span` is clipped."""
    radius = MAX_OCCLUDED_LENGTH // 3
    clipped = ((max(start, span[0] - 2 * radius), min(end, span[1] + 2 * radius)) for start, end in sentences)
    return [(start, end) for start, end in clipped if start < span[1] + radius and span[0] - radius < end]


def compute_support(prediction: Prediction, answer: str, threshold: float | None) -> float:
    """Return the probability of `answer`: 0 outside the n-best list, and 0 or 1 if `prediction` has no probability."""
    if not answer and prediction.no_answer_probability is not None:
        return prediction.no_answer_probability
    if not answer or prediction.probability is None:
        return float(prediction.answer(threshold) == answer)
    return sum(span.probability or 0 for span in prediction.candidates if span.text == answer)
