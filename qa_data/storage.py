"""Storage directories, atomic writes, checksummed cache entries and hashes."""

import hashlib
import os
import stat
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from qa_data.errors import InputError

_CHECKSUM_BYTES = 4


def get_cache_directory() -> Path:
    """Return the directory for files that can be rebuilt."""
    home = os.environ.get("SPANSCOPE_HOME")
    return _create_private_directory(Path(home, "cache") if home else platformdirs.user_cache_path("spanscope"))


def get_data_directory() -> Path:
    """Return the directory for persistent user data, such as labels and uploads."""
    home = os.environ.get("SPANSCOPE_HOME")
    return _create_private_directory(Path(home, "data") if home else platformdirs.user_data_path("spanscope"))


def _create_private_directory(directory: Path) -> Path:
    """Create `directory`, or restrict an existing one, so that other accounts cannot read anything under it."""
    with suppress(OSError):  # A read-only or foreign directory is reported by the write that needs it.
        directory.mkdir(0o700, parents=True, exist_ok=True)
        if (mode := stat.S_IMODE(directory.stat().st_mode)) & 0o077:
            directory.chmod(mode & ~0o077)
    return directory


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content`. Readers see the old or the new content, even if this process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_cache_entry(path: Path, content: bytes) -> bool:
    """Write `content` and its checksum to `path`. Return False on failure, because a full disk is not fatal."""
    try:
        write_atomically(path, content + _compute_checksum(content))
    except OSError:
        return False
    return True


def read_cache_entry(path: Path) -> memoryview | None:
    """Return the content of the entry at `path`, or None if it is missing or corrupt."""
    try:
        stored = memoryview(path.read_bytes())
    except OSError:
        return None
    content, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
    return content if content and _compute_checksum(content) == checksum else None


def get_or_build_text(path: Path, build: Callable[[], str]) -> str:
    """Return the text cached at `path`. On a cache miss, call `build` and store its result."""
    if (stored := read_cache_entry(path)) is not None:
        return str(stored, "utf-8")
    text = build()
    write_cache_entry(path, text.encode())
    return text


def _compute_checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def check_format_version(path: Path, version: int, max_version: int) -> None:
    if version > max_version:
        raise InputError(f"{path} has format {version}. Upgrade Spanscope to open it.")


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_values(*values: object) -> str:
    """Return a 32-character hash of `values`, whose `repr` must be stable across runs and versions."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]
