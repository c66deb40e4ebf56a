"""Rewrites English numbers and dates in one canonical form: digits, and full month names."""

import re
from decimal import Decimal

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_SMALL_CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_SMALL_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"""
_TENS_STEMS = ("twent", "thirt", "fort", "fift", "sixt", "sevent", "eight", "ninet")
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_VALUES = {
    **{word: value for words in (_SMALL_CARDINALS, _SMALL_ORDINALS) for value, word in enumerate(words.split())},
    **{stem + suffix: 10 * value for value, stem in enumerate(_TENS_STEMS, 2) for suffix in ("y", "ieth")},
}
NUMBER_WORDS = frozenset(_VALUES) | frozenset(_SCALES)
_ROMAN_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
ROMAN_NUMERALS = {
    ("X" * (value // 10) + _ROMAN_UNITS[value % 10]).lower(): str(value) for value in range(2, 40) if value != 10
}
_NUMERIC_DATE = re.compile(r"\b(?:(\d{4})[-/](\d\d?)[-/](\d\d?)|(\d\d?)([-/.])(\d\d?)\5(\d{4}))\b")
_YEAR_RANGE = re.compile(r"\b(1\d|20)(\d\d) ?[-–/] ?(\d\d)\b")
_DIGIT_GROUP_SEPARATOR = re.compile(r"(?<=\d)(?:, ?|\u202f)(?=\d{3}(?!\d))")
_ORDINAL_SUFFIX = re.compile(r"(?<=\d)(?:st|nd|rd|th|\.0+|:00)\b|(?<=\d)['’](?=s\b)")
_MAX_DIGITS = 20


def normalize_digits(text: str) -> str:
    """Expand the numeric dates and year ranges in the lowercase `text`, and drop separators and ordinal suffixes."""
    text = _YEAR_RANGE.sub(_expand_year_range, _NUMERIC_DATE.sub(_expand_date, text))
    return _ORDINAL_SUFFIX.sub("", _DIGIT_GROUP_SEPARATOR.sub("", text))


def merge_number_words(words: list[str]) -> list[str]:
    """Replace each spelled number in `words`, such as "two hundred and five" or "1.5 million", with its digits."""
    merged: list[str] = []
    index = 0
    while index < len(words):
        value, end = _parse_number(words, index)
        merged.append(f"{value.normalize():f}" if end > index else words[index])
        index = max(end, index + 1)
    return merged


def _parse_number(words: list[str], start: int) -> tuple[Decimal, int]:
    """Return the value of the longest spelled number at `start`, and its exclusive end index."""
    total, group, limit, end = Decimal(0), Decimal(0), 100, start  # The next word's value must be below `limit`.
    for index in range(start, min(len(words), start + _MAX_DIGITS)):
        word, next_word = words[index], words[index + 1] if index + 1 < len(words) else ""
        if word in _SCALES:
            group, limit = (group or 1) * Decimal(_SCALES[word]), 100
            if _SCALES[word] > 100:
                total, group = total + group, Decimal(0)
        elif word in _VALUES and _VALUES[word] < limit:
            group, limit = group + _VALUES[word], 10 if _VALUES[word] >= 20 else 0
        elif _VALUES.get(word, 0) >= 10 and index == start + 1 and 11 <= group <= 20:  # "nineteen sixty-nine"
            group, limit = 100 * group + _VALUES[word], 10 if _VALUES[word] >= 20 else 0
        elif (
            index == start and next_word in _SCALES and len(word) < _MAX_DIGITS and word.replace(".", "", 1).isdecimal()
        ):
            group, limit = Decimal(word), 0
        elif not (word == "and" and end > start and words[index - 1] in _SCALES and next_word in _VALUES):
            break
        end = index + 1
    return total + group, end


def _expand_date(match: re.Match[str]) -> str:
    """A date with slashes or hyphens is read month first if that is valid, and one with periods day first."""
    if match[1]:
        year, month, day = match[1], int(match[2]), int(match[3])
    else:
        year, month, day = match[7], int(match[4]), int(match[6])
        if month > len(MONTHS) or match[5] == ".":
            month, day = day, month
    return f"{day} {MONTHS[month - 1]} {year}" if 1 <= month <= len(MONTHS) else match[0]


def _expand_year_range(match: re.Match[str]) -> str:
    century, first_year, last_year = match.groups()
    return f"{century}{first_year} to {century}{last_year}" if last_year > first_year else match[0]
