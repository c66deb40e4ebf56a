"""The disk cache of tables. A damaged entry is rebuilt, and a failed write only leaves the entry out."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from filelock import FileLock

from qa_data.storage import get_cache_directory, hash_values, read_cache_entry, write_cache_entry

# Raise this with any change to tokens, decoding, attributes or error kinds that would make a stored table stale.
VERSION = 4


def get_or_build_table(key: object, build: Callable[[], pa.Table]) -> pa.Table:
    """Return the table stored under `key`. Of several threads or processes that miss it, only one calls `build`."""
    path = _get_path(key).with_suffix(".table")
    if (table := _read_table(path)) is None:
        with _lock_path(path):
            if (table := _read_table(path)) is None:
                _write_table(path, table := build())
    return table


class ChunkStore:
    """An append-only set of tables under one key, shared by threads and processes."""

    def __init__(self, key: object) -> None:
        self._directory = _get_path(key)
        self._known_paths: set[Path] = set()

    def lock(self) -> AbstractContextManager[None]:
        return _lock_path(self._directory)

    def read_new_chunks(self) -> list[pa.Table]:
        """Return the intact chunks that this object has neither returned nor appended before."""
        paths = sorted(set(self._directory.glob("*.table")) - self._known_paths)
        self._known_paths.update(paths)
        return [table for table in map(_read_table, paths) if table is not None]

    def append(self, chunk: pa.Table) -> None:
        path = self._directory / f"{uuid.uuid7().hex}.table"
        self._known_paths.add(path)
        _write_table(path, chunk)


def _get_path(key: object) -> Path:
    return get_cache_directory() / "tables" / hash_values(VERSION, key)


@contextmanager
def _lock_path(path: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # A read-only cache needs no lock.
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        yield


def _read_table(path: Path) -> pa.Table | None:
    content = read_cache_entry(path)
    return None if content is None else pa.ipc.open_stream(content).read_all()


def _write_table(path: Path, table: pa.Table) -> None:
    buffer = pa.BufferOutputStream()
    with pa.ipc.new_stream(buffer, table.schema) as stream:
        stream.write_table(table)
    write_cache_entry(path, buffer.getvalue().to_pybytes())
