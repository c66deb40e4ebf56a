"""Converts analysis frames to the records that `--json` prints."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def to_json_records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows of `frame`, with every pair of `_low` and `_high` columns joined into an `_interval`."""
    low_bound_names = (column.removesuffix("_low") for column in frame.columns if column.endswith("_low"))
    names = [name for name in low_bound_names if f"{name}_high" in frame]
    records: list[dict[Any, Any]] = frame.to_dict("records")
    for record in records:
        for name in names:
            record[f"{name}_interval"] = [record.pop(f"{name}_low"), record.pop(f"{name}_high")]
    return records
