"""The context in which user code runs: a lock, its import directory, redirected output and error conversion."""

import importlib
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from qa_data import InputError

_CALL_LOCK = threading.RLock()  # Browser tabs use one model instance, and user code may not be thread-safe.


class CodeLocation(NamedTuple):
    label: str
    """`py:MODULE:OBJECT`, or the name of an object that was given in Python."""
    directory: str
    """The working directory when the model was loaded."""

    def __str__(self) -> str:
        return self.label


@contextmanager
def enter_user_code(location: CodeLocation, stage: str) -> Iterator[None]:
    """Run user code under a lock, with its output on standard error, since results go to standard output.

    `location.directory` is last on `sys.path` meanwhile, so that a function can import a sibling module.
    An exception becomes a two-line `InputError` that names `location`, `stage` and the source line.
    """
    with _CALL_LOCK, redirect_stdout(sys.stderr), extend_sys_path(location.directory, prepend=False):
        try:
            yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            message = str(error).strip().partition("\n")[0][:300]
            raise InputError(
                f"{location} failed {stage}{_format_source_line(error)}.\n{type(error).__name__}: {message}"
            ) from error


@contextmanager
def extend_sys_path(directory: str, *, prepend: bool) -> Iterator[None]:
    """Add `directory` to `sys.path` for the duration. Entries that other code adds meanwhile are kept."""
    is_added = prepend or directory not in sys.path
    if is_added:
        sys.path.insert(0 if prepend else len(sys.path), directory)
    try:
        yield
    finally:
        if is_added and directory in sys.path:
            sys.path.remove(directory)


def _format_source_line(error: BaseException) -> str:
    """Describe the innermost frame of `error` that is in the first user file of its traceback."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)[1:]
        if not frame.filename.startswith((str(Path(__file__).parent), importlib.__file__, "<frozen"))
    ]
    user_frames = [frame for frame in frames if frame.filename == frames[0].filename]
    return f", at {Path(user_frames[-1].filename).name} line {user_frames[-1].lineno}" if user_frames else ""
