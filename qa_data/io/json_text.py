"""JSON and JSON Lines parsing that preserves the source text of floats."""

import json
import re
from collections.abc import Iterator
from typing import Any

from qa_data.errors import InputError
from qa_data.text.messages import quote_text

_NEXT_VALUE = re.compile(r"\S")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# Escaped backslashes and surrogate pairs are matched first, so the group captures only lone surrogates.
_ESCAPES = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2}))")


class FloatText(str):
    """The source text of a JSON float. As answers, 0.50 and 0.5 differ."""

    __slots__ = ()


def replace_lone_surrogates(text: str) -> tuple[str, int]:
    """Replace each escaped lone surrogate in the JSON `text` with U+FFFD. Return the text and the replacement count.

    UTF-8 cannot encode a lone surrogate, and a one-for-one replacement preserves character offsets.
    """
    count = sum(map(bool, _ESCAPES.findall(text))) if _SURROGATE.search(text) else 0
    return _ESCAPES.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], text) if count else text, count


def parse_json(text: str, *, unique_keys: bool = False, keep_float_text: bool = True) -> Iterator[Any]:
    """Yield each top-level value of `text`. NaN, which data frames write for an empty cell, becomes None.

    `unique_keys` rejects an object that has one key twice with different values. With `keep_float_text`, a float
    is a `FloatText`.
    """
    parse_float = FloatText if keep_float_text else float
    decoder = json.JSONDecoder(
        parse_float=parse_float,
        parse_constant=lambda name: None if name == "NaN" else parse_float(name),
        object_pairs_hook=_build_unique_mapping if unique_keys else None,
        strict=False,
    )
    offset = 0
    while match := _NEXT_VALUE.search(text, offset):
        try:
            value, offset = decoder.raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            raise InputError(
                f"The JSON is broken at line {error.lineno:,}, column {error.colno:,} "
                f"({error.msg.removesuffix(' at')}). Correct it, or write the file again."
            ) from error
        except RecursionError as error:
            raise InputError("The JSON nesting exceeds the limit of about 1,000 levels. Flatten it.") from error
        except ValueError as error:
            raise InputError("The JSON contains a number with thousands of digits. Put it in quotes.") from error
        yield value


def _build_unique_mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        for key, value in pairs:
            if mapping[key] != value:
                raise build_duplicate_error(key)
    return mapping


def build_duplicate_error(key: str) -> InputError:
    return InputError(f"The id {quote_text(key)} is a duplicate: it appears twice, with different values. Keep one.")
