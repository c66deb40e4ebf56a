"""The `threshold` URL parameter. An entry names a model's identity too, because a name can be reused."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress

from analysis.results.thresholds import TUNED, Threshold

_ID_LENGTH = 8


def parse_threshold_entries(entries: Iterable[str], model_ids: Mapping[str, str]) -> dict[str, Threshold]:
    """Return the override of each model in `model_ids`. An entry without an id applies to any model of its name."""
    overrides: dict[str, Threshold] = {}
    for entry in entries:
        name, _, setting = entry.rpartition("=")
        value, _, id_prefix = setting.partition("@")
        if name in model_ids and model_ids[name].startswith(id_prefix):
            with suppress(ValueError):
                if value == TUNED or math.isfinite(float(value)):
                    overrides[name] = TUNED if value == TUNED else float(value)
    return overrides


def format_threshold_entries(entries: Iterable[str], name: str, model_id: str, threshold: Threshold) -> list[str]:
    """Return `entries` with the one for `name` replaced, or removed if `threshold` is None."""
    others = remove_threshold_entry(entries, name)
    if threshold is None:
        return others
    return [*others, f"{name}={threshold if threshold == TUNED else float(threshold)}@{model_id[:_ID_LENGTH]}"]


def remove_threshold_entry(entries: Iterable[str], name: str) -> list[str]:
    return [entry for entry in entries if entry.rpartition("=")[0] != name]
