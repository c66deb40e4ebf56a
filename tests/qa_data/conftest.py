import json

import pytest


@pytest.fixture(scope="module")
def write_file(tmp_path_factory):
    """Return a function that writes bytes, text or a JSON value to a file, and returns its path."""
    directory = tmp_path_factory.mktemp("files")

    def write(content, name="data.json"):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return directory / name

    return write
