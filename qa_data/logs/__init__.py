"""Readers for the logs of evaluation harnesses. A log contains both a dataset and a model's replies."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from qa_data.io.roles import DATA_ROLES
from qa_data.logs.detection import LogFile, LogFormat, detect_format, find_log
from qa_data.logs.schema import Log, LogReply, LogSample

__all__ = ["Log", "LogFile", "LogFormat", "LogReply", "LogSample", "detect_format", "find_log", "read_log"]


def read_log(file: LogFile, columns: Mapping[str, str] | None = None) -> Log:
    """Parse `file`, a result of `find_log`. `columns` overrides the roles of the fields of a sample's record.

    The result may be shared with other callers, and must not be modified.
    """
    if file.format in (LogFormat.BATCH_INPUT, LogFormat.BATCH_OUTPUT):
        from qa_data.logs.openai_batch import read_batch  # The parsers import msgspec.

        return read_batch(file)
    stat = file.path.stat()
    overrides = tuple((role, columns[role]) for role in DATA_ROLES if columns and role in columns)
    return _read_file(file.path.absolute(), file.format, overrides, (stat.st_ino, stat.st_size, stat.st_mtime_ns))


@lru_cache(maxsize=1)
def _read_file(
    path: Path, log_format: LogFormat, overrides: tuple[tuple[str, str], ...], _file_version: tuple[int, ...]
) -> Log:
    """Memoized, because one file is read as a preview, as a dataset and as a model in turn."""
    from qa_data.logs import inspect_log, lm_eval_log

    if log_format is LogFormat.LM_EVAL:
        return lm_eval_log.read_samples(path, dict(overrides))
    return inspect_log.read_eval_log(path) if log_format is LogFormat.INSPECT_EVAL else inspect_log.read_json_log(path)
