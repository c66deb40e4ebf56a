"""The disk cache of paid replies, with one file per request."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from qa_data import InputError
from qa_data.storage import get_cache_directory, hash_values, read_cache_entry, write_cache_entry
from qa_models.interface import Reply

_STORED_FIELDS = ("text", "is_truncated", "input_tokens", "output_tokens", "latency_seconds")


class ReplyCache:
    """`namespace` is a hash of every request field except the prompt."""

    def __init__(self, namespace: str) -> None:
        self._directory = get_cache_directory() / "replies" / namespace

    def read_reply(self, prompt: str) -> Reply | None:
        content = read_cache_entry(self._get_path(prompt))
        return None if content is None else Reply(**json.loads(bytes(content)))

    def get_or_request(self, prompt: str, request: Callable[[str], Reply]) -> Reply:
        """Of several threads or processes that miss `prompt`, only one calls `request`."""
        path = self._get_path(prompt)
        lock = FileLock(path.with_suffix(".lock"))
        try:
            lock.acquire()
        except OSError as error:
            raise self._build_write_error() from error
        try:
            if (reply := self.read_reply(prompt)) is None:
                reply = request(prompt)
                content = json.dumps({name: getattr(reply, name) for name in _STORED_FIELDS})
                if not write_cache_entry(path, content.encode()):
                    raise self._build_write_error()
        finally:
            lock.release()
        with suppress(OSError):  # Every later holder of this lock finds the reply, so it needs no exclusion.
            Path(lock.lock_file).unlink()
        return reply

    def _get_path(self, prompt: str) -> Path:
        return self._directory / hash_values(prompt)

    def _build_write_error(self) -> InputError:
        return InputError(
            f"Cannot write to {self._directory}, so replies would be paid for and lost. "
            "Free some disk space, or set SPANSCOPE_HOME to a writable directory."
        )
