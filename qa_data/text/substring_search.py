"""Substring search whose time per query does not grow with a long passage, which many questions share."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

MIN_INDEXED_LENGTH = 50_000
"""A shorter passage is scanned in under 50 µs."""
_NGRAM_LENGTH = 6
_MAX_CANDIDATES = 500
_HASH_MULTIPLIER = np.uint32(0x9E3779B1)


def contains_text(context: str, text: str) -> bool:
    """Return `text in context`."""
    starts = look_up_occurrences(context, text)
    return text in context if starts is None else bool(starts)


def look_up_occurrences(context: str, text: str) -> list[int] | None:
    """Return every start of `text` in `context`, in order, or None where a scan is the faster way to search."""
    if len(context) < MIN_INDEXED_LENGTH or not _NGRAM_LENGTH <= len(text) <= len(context):
        return None
    sorted_hashes, positions = _build_index(context)
    hashes = _hash_ngrams(text)
    lower, upper = sorted_hashes.searchsorted(hashes, "left"), sorted_hashes.searchsorted(hashes, "right")
    rarest = int((upper - lower).argmin())
    if upper[rarest] - lower[rarest] > _MAX_CANDIDATES:
        return None
    candidates = (positions[lower[rarest] : upper[rarest]] - rarest).tolist()
    return [start for start in candidates if start >= 0 and context.startswith(text, start)]


@lru_cache(maxsize=8)  # A passage is searched in several normalized forms.
def _build_index(context: str) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    """Return the sorted hashes of the character n-grams of `context`, and the position of each."""
    hashes = _hash_ngrams(context)
    positions = hashes.argsort(kind="stable").astype(np.int32)
    return hashes[positions], positions


def _hash_ngrams(text: str) -> NDArray[np.uint32]:
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    hashes = np.zeros(len(code_points) - _NGRAM_LENGTH + 1, np.uint32)
    for offset in range(_NGRAM_LENGTH):
        hashes = hashes * _HASH_MULTIPLIER + code_points[offset : offset + len(hashes)]
    return hashes
