"""The server of `openai:` models, as the SDK's environment variable selects it."""

import os
from typing import NamedTuple
from urllib.parse import urlsplit

from qa_data import InputError

DEFAULT_URL = "https://api.openai.com/v1"


class Endpoint(NamedTuple):
    url: str
    """It can contain credentials, so it is never displayed or stored."""
    host: str
    """The host name and port, for messages."""
    path: str

    def __repr__(self) -> str:
        return f"Endpoint({self.host!r})"

    @property
    def is_default(self) -> bool:
        return self.url == DEFAULT_URL


def read_endpoint() -> Endpoint:
    url = os.environ.get("OPENAI_BASE_URL", DEFAULT_URL).strip().rstrip("/")
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError("OPENAI_BASE_URL is not an HTTP or HTTPS URL. Give one such as http://localhost:8000/v1.")
    return Endpoint(url, parts.netloc.rpartition("@")[2], parts.path)
