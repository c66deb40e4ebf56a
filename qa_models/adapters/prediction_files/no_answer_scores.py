"""Infers the scale of a run's no-answer scores, and whether its answers already have a threshold applied."""

import heapq
from collections.abc import Mapping, Set
from typing import NamedTuple

from qa_data import InputError
from qa_data.text.messages import format_count, quote_text
from qa_models.abstention import PLACEHOLDER
from qa_models.interface import Span

ROUNDING_TOLERANCE = 1e-3
MIN_PERCENT_FRACTION = 0.05
"""Fraction of the values that must exceed 1 for probabilities to be read as percentages."""
MIN_AGREEMENT = 0.9
"""Fraction of the blank answers that must rank highest for the blanks to agree with the scores."""
MAX_FAILURE_COUNT, MAX_FAILURE_FRACTION = 9, 0.05
"""Blanks within both limits (the fraction is of the scores above the threshold) are decoder failures."""


class NoAnswerScores(NamedTuple):
    values: Mapping[str, float]
    are_probabilities: bool = False
    scale: str = "log-odds"

    @property
    def default_threshold(self) -> float:
        return 0.5 if self.are_probabilities else 0.0


def infer_scale(values: Mapping[str, float], is_named_probability: bool) -> NoAnswerScores:
    """Negative `values` are log-odds despite `is_named_probability`: the official `na_prob.json` often has them."""
    minimum, maximum = min(values.values()), max(values.values())
    if minimum < -ROUNDING_TOLERANCE or (maximum > 1 + ROUNDING_TOLERANCE and not is_named_probability):
        return NoAnswerScores(values)
    divisor = 1
    if maximum > 1 + ROUNDING_TOLERANCE:
        divisor = 100
        fraction_above_one = sum(value > 1 + ROUNDING_TOLERANCE for value in values.values()) / len(values)
        if maximum > divisor * (1 + ROUNDING_TOLERANCE) or maximum < 2 or fraction_above_one < MIN_PERCENT_FRACTION:
            raise InputError(
                f"The no-answer probability of {quote_text(max(values, key=values.__getitem__))} is {maximum:g}, and "
                "the values fit neither 0 to 1 nor 0 to 100. Correct it, or name the column or file null_odds if it "
                "holds log-odds."
            )
    probabilities = {key: min(max(value / divisor, 0.0), 1.0) for key, value in values.items()}
    return NoAnswerScores(probabilities, True, "probabilities in percent" if divisor == 100 else "probabilities")


def decide_threshold(
    answers: Mapping[str, Span], markers: Set[str], scores: NoAnswerScores
) -> tuple[float | None, str]:
    """Return the default threshold (None to score `answers` as written) and a notice that explains it.

    `markers` are the texts that count as blank.
    """
    blank_scores: list[float] = []
    text_scores: list[float] = []
    for key, span in answers.items():
        if (score := scores.values.get(key)) is not None and span.text != PLACEHOLDER:
            (blank_scores if not span.text or span.text in markers else text_scores).append(score)
    threshold = scores.default_threshold
    threshold_phrase = f"its no-answer scores are read as {scores.scale} and cut at {threshold:g} by default."
    if not blank_scores:
        return threshold, f"The file never abstains, so {threshold_phrase}"
    abstention_phrase = format_count(len(blank_scores), "abstention")
    if reason := _explain_existing_abstentions(blank_scores, text_scores, threshold):
        return None, (
            f"The file's {abstention_phrase} {reason}, so it is scored as written. "
            f"Its no-answer scores are read as {scores.scale}, and apply only if you set a threshold."
        )
    return (
        threshold,
        f"The file's {abstention_phrase} cannot come from a threshold on its scores, so {threshold_phrase}",
    )


def _explain_existing_abstentions(blank_scores: list[float], text_scores: list[float], threshold: float) -> str | None:
    """Describe the evidence that the system already decided when to abstain, or return None if there is none."""
    blank_count = len(blank_scores)
    blank_above_count = sum(score > threshold for score in blank_scores)
    text_above_count = sum(score > threshold for score in text_scores)
    above_count = blank_above_count + text_above_count
    has_few_blanks = blank_count <= MAX_FAILURE_COUNT
    if has_few_blanks and blank_count < MAX_FAILURE_FRACTION * above_count:
        return None
    lowest_top_score = heapq.nlargest(blank_count, blank_scores + text_scores)[-1]
    agreement = sum(score >= lowest_top_score for score in blank_scores) / blank_count
    if agreement >= MIN_AGREEMENT or blank_above_count > text_above_count:
        return "and its no-answer scores agree"
    if not text_above_count or (not has_few_blanks and 2 * blank_count >= above_count):
        return "and its no-answer scores disagree, as when a system abstains by another rule"
    return None
