"""Parquet parsing. A small file can decompress to gigabytes, so its size is checked before it is materialized."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from qa_data.errors import InputError
from qa_data.io.limits import check_file_size, check_row_count


def parse_parquet(content: bytes) -> list[dict[str, Any]]:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        _check_stored_size(file.metadata)
        _check_expanded_size(content, [column.path for column in file.schema if column.physical_type == "BYTE_ARRAY"])
        return file.read().to_pylist()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError("The Parquet file is corrupt or truncated. Download or write it again.") from error


def _check_stored_size(metadata: pq.FileMetaData) -> None:
    check_row_count(metadata.num_rows)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    check_file_size(sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks))


def _check_expanded_size(content: bytes, text_columns: list[str]) -> None:
    """Check the decoded size of `content`. `text_columns` stay dictionary-encoded, so repeats take no memory."""
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=text_columns)
    size = 0
    for group_index in range(file.num_row_groups):
        for batch in file.iter_batches(batch_size=256, row_groups=[group_index]):
            size += sum(map(_compute_expanded_size, batch.columns))
            check_file_size(size)


def _compute_expanded_size(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(map(_compute_expanded_size, array.flatten()))
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _compute_expanded_size(array.values)
    return array.nbytes
