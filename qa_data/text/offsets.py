"""Character offsets of an answer text in its passage."""

from qa_data.text.substring_search import contains_text, look_up_occurrences

_MAX_OCCURRENCES = 100


def find_answer_start(text: str, context: str, target_offset: int | None) -> int | None:
    """Return the start of `text` in `context`, or None if it does not occur.

    The occurrence nearest to `target_offset` is selected. If that is None, the first whole-word occurrence is.
    """
    if not contains_text(context, text):
        return None
    if target_offset is None:
        return _find_first_whole_word(text, context)
    return find_nearest_occurrence(text, context, target_offset)


def find_nearest_occurrence(text: str, context: str, target_offset: int) -> int:
    """Return the start of `text` that is nearest to `target_offset`. `context` must contain `text`."""
    target_offset = min(target_offset, len(context))
    candidates = look_up_occurrences(context, text) or (
        context.rfind(text, 0, target_offset + len(text)),
        context.find(text, target_offset),
    )
    return min((start for start in candidates if start >= 0), key=lambda start: abs(start - target_offset))


def _find_first_whole_word(text: str, context: str) -> int:
    first_start = start = context.find(text)
    for _ in range(_MAX_OCCURRENCES):
        if start < 0:
            break
        end = start + len(text)
        if not (context[start - 1 : start].isalnum() or context[end : end + 1].isalnum()):
            return start
        start = context.find(text, start + 1)
    return first_start
