"""Input size limits. They are well above SQuAD's training set, and allow a whole paper as a passage."""

import re

from qa_data.errors import InputError

MAX_FILE_BYTES = 300_000_000
"""Applies to the file, and to its content after gzip, Parquet or workbook decompression."""
MAX_ROWS = 1_000_000
MAX_PASSAGE_CHARACTERS = 1_000_000
MAX_QUESTION_CHARACTERS = 100_000
MAX_PUNCTUATION_RUN = 2_000
"""spaCy strips a word's punctuation one character at a time, in quadratic time. Runs of letters take linear time."""

_PUNCTUATION_RUN = re.compile(r"(?:[\W_][^\W_]?)++")


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"The uncompressed size of at least {size:,} bytes is over the limit of {MAX_FILE_BYTES // 10**6} MB. "
            "Split the file."
        )


def check_row_count(row_count: int) -> None:
    if row_count > MAX_ROWS:
        raise InputError(
            f"The row count of at least {row_count:,} is over the limit of {MAX_ROWS:,} rows. Split the file."
        )


def check_passage(text: str) -> None:
    _check_text("passage", text, MAX_PASSAGE_CHARACTERS)


def check_question(text: str) -> None:
    _check_text("question", text, MAX_QUESTION_CHARACTERS)


def has_long_punctuation_run(text: str) -> bool:
    if len(text) <= MAX_PUNCTUATION_RUN:
        return False
    long_words = (word for word in text.split() if len(word) > MAX_PUNCTUATION_RUN)
    return any(len(run[0]) > MAX_PUNCTUATION_RUN for word in long_words for run in _PUNCTUATION_RUN.finditer(word))


def _check_text(field_name: str, text: str, max_length: int) -> None:
    if len(text) <= MAX_PUNCTUATION_RUN:
        return
    if len(text) > max_length:
        raise InputError(f"The {field_name} has {len(text):,} characters, and the limit is {max_length:,}. Shorten it.")
    if has_long_punctuation_run(text):
        raise InputError(
            f"The {field_name} has an unbroken run of punctuation over the limit of {MAX_PUNCTUATION_RUN:,} "
            "characters. Shorten the run, or put spaces in it."
        )
