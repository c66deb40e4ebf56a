"""The only use of a private Ray API. pyproject.toml pins Ray's minor version because of it."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def disable_api_server() -> Iterator[None]:
    """Start head nodes without Ray's API server, which no public option turns off.

    That process queries cloud metadata addresses even if the dashboard and usage reporting are disabled. If Ray
    renames the method, this raises `AttributeError` before any process starts.
    """
    from unittest import mock

    with mock.patch("ray._private.node.Node.start_api_server"):
        yield
