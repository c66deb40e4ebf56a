"""Search spaces, and the sampling of trial settings from them."""

import math
import random
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation

from qa_data import InputError

MAX_TRIALS = 10_000
_NETWORK_SPACE = {"dropout": "0.1:0.4:0.1", "hidden_size": "70:130:10"}
SPACES = {
    "classic": _NETWORK_SPACE | {"learning_rate": "0.1:0.8:0.1", "epoch_decay": "0.90:0.99:0.01"},  # As published.
    "default": _NETWORK_SPACE | {"learning_rate": "0.001:0.004:0.001"},
}


def parse_values(text: str) -> list[str]:
    """Return the values of `text`: either `a,b,c` or the inclusive range `low:high:step`."""
    if ":" not in text:
        return list(dict.fromkeys(value.strip() for value in text.split(",")))
    try:
        low, high, step = map(Decimal, text.split(":"))
        count = int((high - low) // step) + 1 if step > 0 and high >= low else 0
    except ValueError, InvalidOperation, OverflowError:
        count = 0
    if not 0 < count <= MAX_TRIALS:
        raise InputError(f"'{text}' is not a range of up to {MAX_TRIALS:,} values. Write it like 0.1:0.4:0.1.")
    return [str(low + index * step) for index in range(count)]


def sample_settings(space: Mapping[str, str], trial_count: int | None, seed: int) -> list[dict[str, str]]:
    """Return `trial_count` distinct random points of `space`, or the whole grid if `trial_count` is None."""
    values = {name: parse_values(text) for name, text in space.items()}
    grid_size = math.prod(map(len, values.values()))
    if min(grid_size, trial_count or grid_size) > MAX_TRIALS:
        raise InputError(
            f"The search has {trial_count or grid_size:,} trials, and the limit is {MAX_TRIALS:,}. Narrow the space."
        )
    rng = random.Random(seed)
    grid_indices = dict.fromkeys(range(grid_size) if trial_count is None or trial_count >= grid_size else ())
    while len(grid_indices) < min(grid_size, trial_count or grid_size):
        grid_indices[rng.randrange(grid_size)] = None
    settings = []
    for index in grid_indices:
        setting = {}
        for name in reversed(values):
            index, value_index = divmod(index, len(values[name]))
            setting[name] = values[name][value_index]
        settings.append(dict(reversed(setting.items())))
    return settings
