"""Formatting helpers for error messages and notices."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from qa_data.errors import InputError
from qa_data.io.roles import ColumnError

if TYPE_CHECKING:
    from qa_data.io.memory import Source

_MAX_LISTED_FIELDS = 40
_MAX_QUOTED_LENGTH = 40
_COLUMN_OPTION = re.compile(r"--column (?:'(\w+)=([^']*)'|(\w+)=([\w.-]*\w))")
_FILE_NOUN = re.compile(r"\b([Tt]he) file\b")


@contextmanager
def prefix_errors_with_path(path: Source) -> Iterator[None]:
    """Prefix any InputError with the name of `path`, and convert an OSError to an InputError."""
    try:
        yield
    except ColumnError as error:
        raise type(error)(f"{path.name}: {adapt_message(str(error), path)}", error.role, error.candidates) from error
    except InputError as error:
        raise InputError(f"{path.name}: {adapt_message(str(error), path)}") from error
    except OSError as error:
        raise InputError(
            f"{path.name}: The file cannot be read ({error.strerror}). Check its path and permissions."
        ) from error


def adapt_message(message: str, source: Source) -> str:
    """If `source` is a Python object, replace the command-line options and the word "file" in `message`."""
    if isinstance(source, Path):
        return message
    message = _COLUMN_OPTION.sub(lambda match: f"columns={ {match[1] or match[3]: match[2] or match[4]} }", message)
    return _FILE_NOUN.sub(r"\1 input", message)


def quote_text(text: str) -> str:
    """Return `text` quoted, escaped and truncated to fit on one line."""
    return repr(text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH]}…")


def format_list(texts: Iterable[str], limit: int = 8) -> str:
    """Return the first `limit` of `texts`, quoted and comma-separated, with an ellipsis if there are more."""
    items = [quote_text(text) for text in islice(texts, limit + 1)]
    if len(items) > limit:
        items[-1] = "…"
    return ", ".join(items) or "nothing"


def format_field_names(names: Iterable[str]) -> str:
    return format_list(names, _MAX_LISTED_FIELDS)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
