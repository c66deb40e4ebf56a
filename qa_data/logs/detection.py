"""Identifies a log's format from the first bytes of a file, so that other files are not parsed twice."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from qa_data.errors import InputError
from qa_data.io.files import ZIP_MAGIC, read_head, starts_as_json
from qa_data.text.messages import format_list

_HEAD_BYTES = 1 << 16
_INSPECT_MEMBER_PATTERN = re.compile(rb"_journal/|samples/|(?:header|summaries|reductions)\.json")
_ZIP_NAME_OFFSET = 30
_RAW_PATH_PATTERN = re.compile(r"(?:doc|resps|filtered_resps|response|body)\.")


class LogFormat(Enum):
    INSPECT_EVAL = auto()
    INSPECT_JSON = auto()
    LM_EVAL = auto()
    BATCH_INPUT = auto()
    BATCH_OUTPUT = auto()


# All patterns of an entry must occur. A quote inside a JSON string is escaped, so passage text cannot match.
_SIGNATURES = (
    # `gen_args_0` precedes the prompt, which may be longer than `_HEAD_BYTES`.
    (LogFormat.LM_EVAL, (rb'"doc"\s*:\s*\{', rb'"(?:filtered_resps|gen_args_0)"\s*:')),
    (LogFormat.INSPECT_JSON, (rb'"eval"\s*:\s*\{', rb'"run_id"\s*:', rb'"dataset"\s*:\s*\{')),
    (LogFormat.BATCH_OUTPUT, (rb'"custom_id"\s*:', rb'"response"\s*:\s*\{', rb'"body"\s*:')),
    (LogFormat.BATCH_OUTPUT, (rb'"custom_id"\s*:', rb'"response"\s*:\s*null', rb'"error"\s*:\s*\{')),
    (LogFormat.BATCH_INPUT, (rb'"custom_id"\s*:', rb'"body"\s*:\s*\{')),
)


class LogFile(NamedTuple):
    path: Path
    format: LogFormat
    is_directory_selected: bool = False
    """Whether the user gave the parent directory of `path`. All batch files in it then belong to one run."""


def detect_format(path: Path) -> LogFormat | None:
    """Return None for any other file, including an unreadable one, whose error the ordinary reader reports."""
    head = read_head(path, _HEAD_BYTES)
    if head.startswith(ZIP_MAGIC):
        is_inspect = path.suffix.lower() == ".eval" or _INSPECT_MEMBER_PATTERN.match(head, _ZIP_NAME_OFFSET)
        return LogFormat.INSPECT_EVAL if is_inspect else None
    if not starts_as_json(head):
        return None
    head = head.replace(b"\0", b"")  # ASCII keys in UTF-16.
    for log_format, patterns in _SIGNATURES:
        if all(re.search(pattern, head) for pattern in patterns):
            return log_format
    return None


def list_logs(directory: Path) -> list[LogFile]:
    try:
        paths = sorted(path for path in directory.iterdir() if path.is_file() and not path.name.startswith("."))
    except OSError:
        return []
    return [LogFile(path, log_format, True) for path in paths if (log_format := detect_format(path))]


def find_log(path: Path, columns: Mapping[str, str] | None = None) -> LogFile | None:
    """Return the log that is the file `path`, or the only log in the directory `path`. None if there is none.

    A dotted path in `columns` into the harness's own layout, such as `doc.question`, selects the ordinary readers.
    """
    if any(map(_RAW_PATH_PATTERN.match, (columns or {}).values())):
        return None
    if not path.is_dir():
        return LogFile(path, log_format) if (log_format := detect_format(path)) else None
    files = list_logs(path)
    # Input, output and error files of batches are combined by their reader.
    outputs = [file for file in files if file.format is LogFormat.BATCH_OUTPUT]
    logs = [file for file in files if file.format not in (LogFormat.BATCH_INPUT, LogFormat.BATCH_OUTPUT)] + outputs[:1]
    if len(logs) > 1:
        names = format_list(file.path.name for file in logs)
        raise InputError(f"The directory {path.name} contains several logs: {names}. Give one at a time.")
    return next(iter(logs or files), None)
