"""Shortens long text: to its start, or to excerpts around its answer spans."""

from collections.abc import Iterable

MAX_WORD_LENGTH = 30
ELLIPSIS = "[…]"


def truncate_text(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def build_excerpt(context: str, spans: Iterable[tuple[int, int] | None], margin: int, max_length: int) -> str:
    """Return up to `max_length` characters of `context` around `spans`, with `ELLIPSIS` in place of omitted text."""
    ranges = expand_and_merge_spans(context, spans, margin)
    text = f" {ELLIPSIS} ".join(context[start:end] for start, end in ranges)
    prefix = f"{ELLIPSIS} " if ranges[0][0] > 0 else ""
    suffix = f" {ELLIPSIS}" if ranges[-1][1] < len(context) or len(text) > max_length else ""
    return prefix + text[:max_length] + suffix


def expand_and_merge_spans(text: str, spans: Iterable[tuple[int, int] | None], margin: int) -> list[tuple[int, int]]:
    """Return disjoint ranges that cover `spans` and `margin` characters on both sides, or else the start of `text`."""
    ranges: list[tuple[int, int]] = []
    for start, end in sorted(filter(None, spans)) or [(0, margin)]:
        start, end = max(0, start - margin), min(len(text), end + margin)
        if margin:  # Extend to a space within MAX_WORD_LENGTH characters.
            start = text.rfind(" ", max(0, start - MAX_WORD_LENGTH), start) + 1 or start
            end = max(end, text.find(" ", end, end + MAX_WORD_LENGTH))
        if ranges and start <= ranges[-1][1]:
            start, end = ranges[-1][0], max(end, ranges.pop()[1])
        ranges.append((start, end))
    return ranges
