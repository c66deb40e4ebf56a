"""Scripts whose answers are scored by character: those written without spaces, and Hangul."""

import re
from collections.abc import Collection
from itertools import islice
from typing import Literal

Script = Literal["spaced", "unspaced", "hangul"]

# Thai and Lao, Tibetan, Myanmar, Khmer, kana, and the Han blocks.
UNSPACED_RANGES = (
    "\u0e00-\u0eff\u0f00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
)
_UNSPACED = re.compile(f"[{UNSPACED_RANGES}]")
_UNITS = re.compile(f"[{UNSPACED_RANGES}]|[^\\s{UNSPACED_RANGES}]+")
_HANGUL_RANGES = "\u1100-\u11ff\u3130-\u318f\uac00-\ud7af"
_HANGUL = re.compile(f"[{_HANGUL_RANGES}]")
_OTHER_WORDS = re.compile(f"[^\\W\\d{UNSPACED_RANGES}{_HANGUL_RANGES}][^\\s{UNSPACED_RANGES}{_HANGUL_RANGES}]*")


def detect_script(text: str) -> tuple[Script, bool]:
    """Return the more frequent per-character script in `text`, and whether its characters outnumber other words."""
    unspaced_count, hangul_count = len(_UNSPACED.findall(text)), len(_HANGUL.findall(text))
    if not unspaced_count + hangul_count:
        return "spaced", True
    # Korean text can hold more Han characters than Hangul; Chinese or Japanese text only quotes Hangul.
    script: Script = "hangul" if 2 * hangul_count > unspaced_count else "unspaced"
    return script, unspaced_count + hangul_count > len(_OTHER_WORDS.findall(text))


def split_units(text: str) -> list[str]:
    """Split `text` into single characters in unspaced scripts, and at whitespace elsewhere."""
    return _UNITS.findall(text)


def is_mostly_unspaced(texts: Collection[str]) -> bool:
    """Whether most units are characters of an unspaced script, in an evenly spaced sample of `texts`."""
    sample = " ".join(text[:200] for text in islice(texts, 0, None, 1 + len(texts) // 100))
    unspaced_count = len(_UNSPACED.findall(sample))
    return unspaced_count > 0 and 2 * unspaced_count > len(split_units(sample))
