"""The step after every adapter: answer extraction and the abstention rule. Equal texts get equal scores."""

import re
from collections.abc import Sequence
from functools import lru_cache

from qa_data import Example, InputError
from qa_data.text.messages import format_count
from qa_data.text.no_answer_patterns import is_no_answer_marker, matches_no_answer_pattern
from qa_data.text.substring_search import contains_text
from qa_models.extraction import TRUNCATED_ANSWER, strip_reply
from qa_models.interface import Model, Prediction, Reply, Settings
from qa_models.refusals import is_refusal

PLACEHOLDER = "empty"
"""Written by run_qa.py and BERT's run_squad.py when no span is valid."""
_PLACEHOLDER_PATTERN = re.compile(rf"\b{PLACEHOLDER}\b", re.IGNORECASE)
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")
_DEFAULT_SETTINGS = Settings()


def may_be_abstention(text: str) -> bool:
    """Whether `is_abstention(text, context)` is true for some `context`, without a passage marker."""
    return not text.strip() or text == PLACEHOLDER or matches_no_answer_pattern(text)


def is_abstention(text: str, context: str, passage_marker: str | None = None) -> bool:
    """True for blank `text`, and for a no-answer marker or `PLACEHOLDER` that is not quoted from `context`.

    `passage_marker` is the text that the data set appends to every passage. It is never an answer.
    """
    if text == PLACEHOLDER:
        return _PLACEHOLDER_PATTERN.search(context) is None
    if text.isupper() and matches_no_answer_pattern(text) and not contains_text(context, text.strip().rstrip(".")):
        return True  # A prompted sentinel such as NO ANSWER does not quote "a yes/no answer".
    return not text.strip() or is_no_answer_marker(text, context, passage_marker)


def extract_answer(
    text: str,
    context: str,
    passage_marker: str | None = None,
    settings: Settings | None = None,
    is_truncated: bool = False,
) -> str:
    """Return the answer that the raw `text` gives, or an empty string if it abstains. Idempotent."""
    settings = settings or _DEFAULT_SETTINGS
    answer = strip_reply(text, context, settings.answer_patterns) if settings.extract_answers else text
    if answer == TRUNCATED_ANSWER or (is_truncated and not answer.strip()):
        return TRUNCATED_ANSWER
    if is_abstention(answer, context, passage_marker):
        return ""
    if contains_text(context, answer):
        return answer
    if any(re.search(pattern, answer) for pattern in settings.no_answer_patterns):
        return ""
    return "" if settings.extract_answers and is_refusal(answer) and not _is_quotation(answer, context) else answer


def _is_quotation(text: str, context: str) -> bool:
    """Whether `text` is a span of `context` apart from case, spaces and punctuation, which tokenizers change."""
    return contains_text(_fold_text(context), _fold_text(text))


@lru_cache(maxsize=64)  # Consecutive questions share a passage, which can be long.
def _fold_text(text: str) -> str:
    return _NON_ALPHANUMERIC.sub("", text.casefold())


def normalize_prediction(
    prediction: Prediction, context: str, passage_marker: str | None = None, settings: Settings | None = None
) -> Prediction:
    """Apply `extract_answer` to `prediction`. The raw text is kept as `reply`, unless it is only a marker."""
    text, reply = prediction.text, prediction.reply
    answer = extract_answer(text, context, passage_marker, settings, reply is not None and reply.is_truncated)
    if answer == text or (answer and answer == text.strip() and reply is None):
        return prediction
    if reply is None and not is_abstention(text, context, passage_marker):
        reply = Reply(text)
    return prediction._replace(text=answer, start=None, end=None, probability=None, reply=reply)


def predict_normalized(
    model: Model, examples: Sequence[Example], passage_marker: str | None = None, settings: Settings | None = None
) -> list[Prediction]:
    """Uncached `model.predict` followed by `normalize_prediction`.

    A missing prediction becomes an abstention. For a generative model it is a failure, and raises `InputError`.
    """
    predictions = model.predict(examples)
    if (model.info.is_generative or model.info.is_metered) and (missing_count := list(predictions).count(None)):
        raise InputError(
            f"{model.info.name} gave no reply to {missing_count:,} of {format_count(len(examples), 'prompt')}: "
            "the request failed, or the prompt exceeds the model's context."
        )
    return [
        normalize_prediction(prediction or Prediction(""), example.context, passage_marker, settings)
        for prediction, example in zip(predictions, examples, strict=True)
    ]


def describe_markers(marker_count: int) -> list[str]:
    """Return the notice that `marker_count` texts were cleared, or no notice if the count is 0."""
    notice = (
        f"Counted {format_count(marker_count, 'marker')} such as “unanswerable”, “no answer” or “empty” as abstaining."
    )
    return [notice] if marker_count else []
