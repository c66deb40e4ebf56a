"""Validates stored JSON against a dataclass. Pydantic is imported on first use, to keep start-up fast."""

from collections.abc import Hashable
from functools import cache
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from pydantic import TypeAdapter


def validate_stored[Record](record_type: type[Record], stored: object) -> Record:
    """Build a `record_type` from `stored`. Raises a one-line `ValueError` that names the first invalid field."""
    from pydantic import ValidationError

    try:
        record: Record = _build_adapter(cast(Hashable, record_type)).validate_python(stored, extra="forbid")
    except ValidationError as error:
        detail = error.errors()[0]
        value = "" if isinstance(detail["input"], dict) else f"={detail['input']!r:.60}"
        raise ValueError(f"{'.'.join(map(str, detail['loc']))}{value}: {detail['msg']}") from error
    return record


@cache
def _build_adapter(record_type: Any) -> TypeAdapter[Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(record_type)
