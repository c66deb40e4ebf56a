"""The SQuAD 2.0 files: locations, checksums, download, and the articles of the dev-report split."""

import errno
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from qa_data.errors import InputError
from qa_data.storage import get_cache_directory, hash_file

Progress = Callable[[float], None]
"""A callback that receives the completed fraction of a long job, from 0 to 1."""
DOWNLOAD_PROGRESS_LABEL = "Downloading SQuAD 2.0"


class OfficialFile(NamedTuple):
    name: str
    sha256: str
    size: int


OFFICIAL_URL = "https://rajpurkar.github.io/SQuAD-explorer/dataset/"
DEV = OfficialFile("dev-v2.0.json", "80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8", 4_370_528)
TRAIN = OfficialFile("train-v2.0.json", "68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002", 42_123_633)

REPORT_ARTICLES = frozenset(
    {
        "Normans", "Computational_complexity_theory", "Huguenot", "Steam_engine", "1973_oil_crisis",
        "European_Union_law", "Packet_switching", "Harvard_University", "Yuan_dynasty", "Immune_system",
        "Scottish_Parliament", "Islamism", "Imperialism", "Warsaw", "French_and_Indian_War", "Force",
    }
)  # fmt: skip


class DownloadError(InputError):
    """A SQuAD file is not cached and its download failed."""


def download_if_missing(file: OfficialFile, progress: Progress | None = None) -> Path:
    """Return the path of `file` in `SPANSCOPE_DATA` if that is set, and otherwise in the download cache."""
    if directory := os.environ.get("SPANSCOPE_DATA"):
        for path in (Path(directory, file.name), Path(directory, f"{file.name}.gz")):
            if path.is_file():
                return path
        raise InputError(
            f"SPANSCOPE_DATA is {directory}, which holds no {file.name}. Put it there, or unset SPANSCOPE_DATA."
        )
    path = _get_download_path(file)
    if not (path.is_file() and hash_file(path) == file.sha256):
        _download_file(file, path.parent, progress)
    return path


def may_need_download(file: OfficialFile) -> bool:
    return not (os.environ.get("SPANSCOPE_DATA") or _get_download_path(file).is_file())


def _get_download_path(file: OfficialFile) -> Path:
    return get_cache_directory() / "squad" / file.name


def _download_file(file: OfficialFile, directory: Path, progress: Progress | None) -> None:
    import pooch
    from filelock import FileLock

    url = OFFICIAL_URL + file.name
    downloader = pooch.HTTPDownloader(progressbar=_ProgressAdapter(file.size, progress), timeout=10, chunk_size=1 << 16)
    try:
        with FileLock(directory.with_suffix(".lock")), _suppress_info_logs(pooch.get_logger()):
            for partial_file in directory.glob("tmp*"):  # Left by a killed download.
                partial_file.unlink()
            pooch.retrieve(url, f"sha256:{file.sha256}", file.name, directory, downloader=downloader)
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise DownloadError(f"The disk of {directory} is full. Free some space, or set SPANSCOPE_HOME.") from error
        cause = "its SHA-256 checksum does not match" if isinstance(error, ValueError) else "the transfer failed"
        raise DownloadError(
            f"Could not download {url}: {cause}. "
            f"Connect to the internet and try again, or set SPANSCOPE_DATA to a directory that contains {file.name}."
        ) from error


@contextmanager
def _suppress_info_logs(logger: logging.Logger) -> Iterator[None]:
    def is_warning(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    logger.addFilter(is_warning)
    try:
        yield
    finally:
        logger.removeFilter(is_warning)


class _ProgressAdapter:
    """Adapts `progress` to pooch's progress bar interface. It uses `size`, as Content-Length is the gzipped size."""

    def __init__(self, size: int, progress: Progress | None) -> None:
        self.total, self._size, self._received_bytes, self._progress = size, size, 0, progress

    def update(self, byte_count: int) -> None:
        self._received_bytes += byte_count
        if self._progress:
            self._progress(min(1.0, self._received_bytes / self._size))

    def reset(self) -> None: ...

    def close(self) -> None: ...
