"""Parsing of table cells that contain several answers: JSON, Python or NumPy literals, and `|`-separated text."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from qa_data.errors import InputError
from qa_data.io.json_text import parse_json, replace_lone_surrogates
from qa_data.text.messages import quote_text

_MAX_PARSED_LENGTH = 100_000
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# Strings are matched first and kept. NumPy wraps values in array(...) or np.int64(...), or omits their commas.
_NUMPY_SYNTAX = re.compile(rf"""({_STRING}|\d++)(\s++(?=['"\d]))?|(?:array|np\.\w++)\(|,\s*+dtype=[^)]*+""")
_ANSWER_OBJECT = re.compile(r"""\[?\s*\{\s*['"](?:text|answer_start)['"]\s*:""")


def parse_answer_cell(cell: str, context: str) -> Any:
    """Return the list or object serialized in `cell`, or else `cell` itself. A span of `context` is never parsed."""
    text = cell.strip()
    if text == "[]":
        return []
    if text in context or len(text) > _MAX_PARSED_LENGTH:
        return cell
    if text.startswith(("[", "{", "array(", "np.")):
        with suppress(InputError, ValueError):
            return _parse_json_value(text)
        with suppress(InputError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return _parse_json_value(json.dumps(ast.literal_eval(_NUMPY_SYNTAX.sub(_replace_numpy_syntax, text))))
        if _ANSWER_OBJECT.match(text):
            raise InputError(
                f"The answer {quote_text(text)} is neither valid JSON nor a Python literal. Write it as JSON."
            )
    segments = [segment.strip() for segment in text.split("|")]
    return segments if len(segments) > 1 and all(segment in context for segment in segments) else cell


def _parse_json_value(text: str) -> Any:
    (value,) = parse_json(replace_lone_surrogates(text)[0])
    return value


def _replace_numpy_syntax(match: re.Match[str]) -> str:
    if match[1]:
        return match[1] + ("," if match[2] else "")
    return "(" if match[0].endswith("(") else ""
