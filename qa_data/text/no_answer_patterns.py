"""Detection of no-answer markers. `None`, `null` and `NA` are not markers, because they can be valid answers."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import takewhile

from qa_data.text.substring_search import contains_text

_NO_ANSWER_PATTERN = re.compile(
    r"""[\W_]*
    (?: (?:(?:this|the)\ question\ is\ )? (?:un|not[\ _])answerable
      | (?:there\ is\ )? no[\ _-]?answer (?:\ (?:found|available|given|present|possible))?
      | (?:i\ )? can(?:not|\ not|['’]t) [\ _]? (?:answer|be\ answered)
      | (?:answer\ )? not\ (?:found\ )?in\ (?:the\ )?(?:context|passage|text)
      | answer[\ _]?not[\ _]?found | impossible\ to\ answer | i\ (?:don['’]t|do\ not)\ know
    ) [\W_]*""",
    re.IGNORECASE | re.VERBOSE,
)
_MAX_MARKER_LENGTH = 80
_SENTENCE_END = re.compile(r"""[.!?。！？]["'”’)]*\s*$|\n\s*$""")
_SENTENCE_BREAK = re.compile(r"""[.!?。！？]["'”’)]*\s+|\n\s*""")
_SENTINEL = re.compile(r"[A-Z_]{6,}|[\[<_]+[A-Za-z_ -]+[\]>_]+")
_MIN_PASSAGES_FOR_PLAIN_MARKER = 3
_casefold_cached = lru_cache(maxsize=64)(str.casefold)  # Consecutive questions share a passage, which can be long.


def matches_no_answer_pattern(text: str) -> bool:
    return len(text) < _MAX_MARKER_LENGTH and _NO_ANSWER_PATTERN.fullmatch(text) is not None


def is_no_answer_marker(text: str, context: str, passage_marker: str | None = None) -> bool:
    """Whether `text` is `passage_marker`, or matches the no-answer pattern and is not a span of `context`."""
    if matches_marker(text, passage_marker):
        return True
    if not matches_no_answer_pattern(text):
        return False
    is_quoted = contains_text(_casefold_cached(context), text.strip().rstrip(".").casefold())
    return not is_quoted or is_appended_marker(text, context)


def get_appended_marker(context: str) -> str | None:
    """Return the last word of `context` if it is in upper case and a no-answer marker, such as CANNOTANSWER."""
    ending = context[-_MAX_MARKER_LENGTH:].rstrip()
    if not ending[-2:].isupper():
        return None
    word = ending.split()[-1].rpartition(".")[2]
    return word if word.isupper() and matches_no_answer_pattern(word) else None


def is_appended_marker(text: str, context: str) -> bool:
    return matches_marker(text, get_appended_marker(context))


def matches_marker(text: str, marker: str | None) -> bool:
    """Whether `text` is `marker`, apart from case, surrounding spaces and a final period."""
    return marker is not None and text.strip().rstrip(".").casefold() == marker.rstrip(".").casefold()


def find_passage_marker(passages: Collection[str], gold_texts: Iterable[str]) -> str | None:
    """Return the no-answer marker that is appended to all of the distinct `passages`, or None.

    A common suffix may be ordinary text. It is a marker if it follows a complete sentence in most passages, and
    either matches the no-answer pattern, or is in `gold_texts` and looks like a sentinel or ends several passages.
    """
    endings = [passage.rstrip()[-2 * _MAX_MARKER_LENGTH :] for passage in passages]
    common = takewhile(lambda characters: len(set(characters)) == 1, zip(*map(reversed, endings), strict=False))
    suffix = "".join(characters[0] for characters in common)[:_MAX_MARKER_LENGTH][::-1]
    if not suffix:
        return None
    distinct_gold_texts = set(gold_texts)
    for marker in (_SENTENCE_BREAK.split(suffix)[-1].strip(), suffix.split()[-1]):
        if all(marker == get_appended_marker(ending) for ending in endings):
            return marker
        detached_count = sum(bool(_SENTENCE_END.search(ending.removesuffix(marker))) for ending in endings)
        is_distinctive = _SENTINEL.fullmatch(marker) or len(endings) >= _MIN_PASSAGES_FOR_PLAIN_MARKER
        is_marker = matches_no_answer_pattern(marker) or (is_distinctive and marker in distinct_gold_texts)
        if is_marker and 2 * detached_count >= len(endings):
            return marker
    return None
