"""Keeps spaCy from importing torch, which it does whenever torch is installed, although its tokenizer needs none."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _TorchBlocker:
    def find_spec(self, name: str, *_arguments: object, **_options: object) -> None:
        if name == "torch":
            raise ModuleNotFoundError("torch is hidden while prediction files are scored.", name=name)


@contextmanager
def hide_torch() -> Iterator[None]:
    """In this block torch cannot be imported, unless it already is. This is process-wide, so only commands use it.

    `sys.modules["torch"] = None` would be shorter, but libraries take that key as proof that torch is loaded.
    """
    blocker = _TorchBlocker()
    sys.meta_path.insert(0, blocker)
    try:
        yield
    finally:
        sys.meta_path.remove(blocker)
