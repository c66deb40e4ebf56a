"""Parses one question's answer or n-best list from a file's values."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

from qa_data import InputError
from qa_data.io.columns import match_columns, to_number, to_offset, to_text
from qa_data.text.messages import format_list, quote_text
from qa_models.abstention import PLACEHOLDER
from qa_models.adapters.prediction_files.columns import COLUMN_ALIASES
from qa_models.decoding import N_BEST_SIZE
from qa_models.interface import Span

_CANDIDATE_FIELDS = {
    "text": COLUMN_ALIASES["prediction"],
    "start": COLUMN_ALIASES["start"],
    "probability": ("probability", "prob"),
    "score": ("score", "confidence", "logit", "log_prob", "logprob"),
}

EMPTY_SPAN = Span("")


class NBestList(NamedTuple):
    answer: Span
    """The most probable candidate, which may be empty."""
    spans: tuple[Span, ...]
    """The best distinct candidates that have text."""
    null_log_odds: float | None
    has_placeholder: bool = False


def parse_span(key: str, value: Any, start: object = None, probability: object = None) -> Span:
    """Parse the answer text `value` of the question `key`. An invalid `start` or `probability` is dropped."""
    if type(value) is str and start is None and probability is None:  # Fast path: most files have only texts.
        return Span(value) if value.strip() else EMPTY_SPAN
    text = value if type(value) is str else "" if value is None else to_text(value)
    if text is None:
        raise InputError(
            f'The prediction for {quote_text(key)} is {value!r:.40}, not text. Write the answer, or "" for none.'
        )
    offset, valid_probability = to_offset(start), to_number(probability)
    if valid_probability is not None and not 0 <= valid_probability <= 1:
        valid_probability = None
    if not text.strip():
        return EMPTY_SPAN if valid_probability is None else Span("", probability=valid_probability)
    return Span(text, offset, None if offset is None else offset + len(text), valid_probability)


def rank_candidates(key: str, entries: list[Any]) -> NBestList:
    """Sort `entries` by probability. File order is unreliable: BERT's script always writes its placeholder first."""
    entries = [entry if isinstance(entry, dict) else {"text": entry} for entry in entries]
    log_weights = [weight for weight in map(_get_log_weight, entries) if weight is not None]
    is_calibrated = len(log_weights) == len(entries)
    weights = log_weights if is_calibrated else _get_rank_scores(key, entries)
    answer, null_weight, best_weight, has_placeholder = None, None, None, False
    spans: dict[str, Span] = {}
    for index in sorted(range(len(entries)), key=weights.__getitem__, reverse=True):
        entry = entries[index]
        if len(spans) == N_BEST_SIZE and entry.get("text") not in (None, "", PLACEHOLDER):
            continue
        fields = _match_fields(tuple(entry))
        if "text" not in fields:
            raise InputError(
                f"A candidate for {quote_text(key)} has no text field; it has {format_list(entry)}. "
                "Name its answer `text`."
            )
        text = entry[fields["text"]]
        if text == PLACEHOLDER and to_number(entry.get("start_logit")) == 0:
            has_placeholder = True
            continue
        probability = entry.get(fields.get("probability") or fields.get("score"))
        span = parse_span(key, text, entry.get(fields.get("start")), probability)
        if span.text and best_weight is None:
            best_weight = weights[index]
        elif not span.text and null_weight is None:
            null_weight = weights[index]
        answer = answer or span
        if span.text and len(spans) < N_BEST_SIZE:
            spans.setdefault(span.text, span)
    log_odds = None if not is_calibrated or null_weight is None or best_weight is None else null_weight - best_weight
    return NBestList(answer or EMPTY_SPAN, tuple(spans.values()), log_odds, has_placeholder)


@lru_cache(maxsize=64)
def _match_fields(names: tuple[str, ...]) -> dict[str, str]:
    return match_columns(names, _CANDIDATE_FIELDS)


def _get_log_weight(entry: dict[str, Any]) -> float | None:
    value = entry.get("probability") or entry.get(_match_fields(tuple(entry)).get("probability", ""))
    probability = to_number(value)
    if probability is not None:
        return math.log(max(probability, 1e-300))
    start, end = to_number(entry.get("start_logit")), to_number(entry.get("end_logit"))
    return None if start is None or end is None else start + end


def _get_rank_scores(key: str, entries: list[dict[str, Any]]) -> list[float]:
    """Return the scores of `entries`, on an unknown scale. Without scores, the list may not be a ranking."""
    values = (entry.get(_match_fields(tuple(entry)).get("score", "")) for entry in entries)
    scores = [score for score in map(to_number, values) if score is not None]
    if len(scores) == len(entries):
        return scores
    if any(entry != entries[0] for entry in entries):
        raise InputError(
            f"The prediction for {quote_text(key)} is a list of {len(entries):,} spans without a probability or score "
            "for each. It could be an n-best list or the parts of one multi-span answer, and the two score "
            "differently. Give each span a probability, or join the parts into one text. To score only the first "
            "span, name its index, as in --column prediction=answer.0."
        )
    return [0.0] * len(entries)
