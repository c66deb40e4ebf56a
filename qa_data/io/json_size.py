"""A scan that rejects JSON with too many rows before parsing, which needs about ten times the file's size in memory."""

import re

from qa_data.io.limits import MAX_ROWS, check_row_count

_MIN_BYTES = 20_000_000
"""A smaller file is cheap to parse."""
_CHUNK_BYTES = 1 << 22
_MAX_DEPTH_PER_CHUNK = 20
_QUESTION_LIST_START = re.compile(rb'"qas"\s*+:\s*+\[')
# The byte 0x01, which valid JSON never contains, tags the opening bracket of a `qas` list.
_TAGGED_BRACKET = b"[\x01"
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},\x01'))
_INNERMOST_CONTAINER = re.compile(rb"[\[{]\x01?+[,v]*+[\]}]")
_INNERMOST_QUESTION_LIST = re.compile(rb"\[\x01[,v]*+\]")


def check_json_length(content: bytes) -> None:
    """Raise InputError if `content` has over `MAX_ROWS` lines, elements in one container, or questions in `qas` lists.

    A `qas` key that spans two chunks is missed. The dataset reader enforces the exact limit after parsing.
    """
    if len(content) < _MIN_BYTES:
        return
    # The brackets and commas of the open containers, with `v` for each closed container.
    structure = pending_escape = b""
    in_string = question_count = 0
    for start in range(0, len(content), _CHUNK_BYTES):
        chunk = (pending_escape + content[start : start + _CHUNK_BYTES]).replace(b"\\\\", b"").replace(b'\\"', b"")
        pending_escape = b"\\" if chunk.endswith(b"\\") else b""
        chunk = _QUESTION_LIST_START.sub(_TAGGED_BRACKET, chunk)
        segments = chunk.translate(None, _NOT_STRUCTURE).replace(b'""', b"").split(b'"')
        structure += b"".join(segments[in_string::2])
        in_string = (in_string + len(segments) - 1) % 2
        for _ in range(_MAX_DEPTH_PER_CHUNK):
            # JSON Lines may start with a header line.
            if b"," * MAX_ROWS in structure.replace(b"v", b"") or structure.startswith(b"v" * (MAX_ROWS + 2)):
                check_row_count(MAX_ROWS + 1)
            question_count += b"".join(_INNERMOST_QUESTION_LIST.findall(structure)).count(b"v")
            check_row_count(question_count)
            structure, closed_count = _INNERMOST_CONTAINER.subn(b"v", structure)
            if not closed_count:
                break
        if len(structure) > _MIN_BYTES:  # Not valid JSON of a usual depth: the parser reports the cause.
            return
