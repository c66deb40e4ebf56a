"""Estimates the width of chart labels, so that a builder can reserve space for them before a browser renders them."""

import textwrap
import unicodedata
from collections.abc import Iterable

# Upper bounds for Arial, in em. Exported charts use Arial, and the app's font is narrower.
_CHARACTER_WIDTHS = (
    dict.fromkeys(" .,:;'!|()[]/-·fijlrtI", 0.34) | dict.fromkeys("mwMW%@—…", 0.95) | dict.fromkeys("+−=<>", 0.6)
)
_DEFAULT_WIDTH, _UPPERCASE_WIDTH, _FULL_WIDTH = 0.57, 0.74, 1.0


def estimate_text_width(text: str, font_size: float) -> float:
    """Return the width in pixels of the longest line of `text`."""
    return font_size * max(sum(map(_get_character_width, line)) for line in text.split("\n"))


def estimate_max_width(texts: Iterable[str], font_size: float) -> float:
    return max((estimate_text_width(text, font_size) for text in texts), default=0)


def wrap_text(text: str, max_width: float, font_size: float, max_lines: int = 2) -> str:
    """Return `text` in lines of at most `max_width` pixels. Text beyond `max_lines` is replaced by an ellipsis."""
    wrapped = " ".join(text.split())
    line_length = min(len(wrapped), int(max_width / font_size / min(_CHARACTER_WIDTHS.values())))
    while estimate_text_width(wrapped, font_size) > max_width and line_length > 1:
        wrapped = textwrap.fill(text, line_length, max_lines=max_lines, placeholder="…")
        line_length -= 1
    return wrapped


def _get_character_width(character: str) -> float:
    if character in _CHARACTER_WIDTHS:
        return _CHARACTER_WIDTHS[character]
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return _FULL_WIDTH
    return _UPPERCASE_WIDTH if character.isupper() else _DEFAULT_WIDTH
