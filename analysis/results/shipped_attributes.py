"""The linguistic attributes of SQuAD's dev set, shipped without its text so that dev opens without spaCy.

After a change to `describe_questions`, raise `cache.VERSION` and run `python -m analysis.results.shipped_attributes`.
"""

from pathlib import Path

import pyarrow as pa

import qa_data
from analysis.results import cache
from analysis.results.linguistics import describe_questions
from analysis.results.subsets import locate_in_source
from qa_data import Dataset
from qa_data.storage import hash_values

SHIPPED_PATH = Path(__file__).with_name("dev-attributes.arrow")
_WORDS_COLUMN = "question_words"


def load_linguistic_attributes(data: Dataset) -> pa.Table:
    """Return `describe_questions(data)` from the shipped file or the cache, or else compute and cache it."""
    source, indices = locate_in_source(data)
    with pa.ipc.open_file(SHIPPED_PATH) as reader:
        if reader.schema.metadata[b"key"] == _build_key(source).encode():
            return _decode_question_words(reader.read_all().take(indices), data)
    return cache.get_or_build_table(("questions", data.gold_fingerprint), lambda: describe_questions(data))


def write_shipped_attributes(data: Dataset) -> None:
    table = _encode_question_words(describe_questions(data), data).replace_schema_metadata({"key": _build_key(data)})
    with pa.ipc.new_file(SHIPPED_PATH, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)


def _build_key(data: Dataset) -> str:
    return hash_values(cache.VERSION, data.gold_fingerprint)


def _encode_question_words(table: pa.Table, data: Dataset) -> pa.Table:
    """Replace the words of each question by their start and end offsets in the lowercased question."""
    offset_lists = []
    for example, words in zip(data, table[_WORDS_COLUMN].to_pylist(), strict=True):
        question, offsets = example.question.lower(), [0]
        for word in words.split():
            start = question.index(word, offsets[-1])
            offsets += (start, start + len(word))
        offset_lists.append(offsets[1:])
    return _replace_words_column(table, pa.array(offset_lists, pa.list_(pa.uint16())))


def _decode_question_words(table: pa.Table, data: Dataset) -> pa.Table:
    texts = []
    for example, offsets in zip(data, table[_WORDS_COLUMN].to_numpy(), strict=True):
        question, bounds = example.question.lower(), iter(offsets.tolist())
        texts.append(f" {' '.join([question[start:end] for start, end in zip(bounds, bounds, strict=True)])} ")
    return _replace_words_column(table, pa.array(texts, pa.string())).replace_schema_metadata()


def _replace_words_column(table: pa.Table, values: pa.Array) -> pa.Table:
    return table.set_column(table.schema.get_field_index(_WORDS_COLUMN), _WORDS_COLUMN, values)


if __name__ == "__main__":
    write_shipped_attributes(qa_data.load("dev"))
