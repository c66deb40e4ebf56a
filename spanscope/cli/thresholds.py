"""The option `--threshold [NAME=]X`."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

from typer import BadParameter, Option

from qa_data import InputError
from spanscope.cli.parsing import format_repeated_option

type ThresholdValue = float | Literal["tuned"]


def _validate_values(texts: list[str] | None) -> list[str] | None:
    """Reject an invalid value while options are parsed, which is a usage error with exit status 2."""
    for text in texts or ():
        _parse_value(text)
    return texts


Thresholds = Annotated[
    list[str] | None,
    Option(
        callback=_validate_values,
        metavar="[NAME=]X",
        help="Abstain above the no-answer score X: for all models, or for the model NAME. `tuned` is the "
        "cross-validated best. Default: the model's threshold.",
    ),
]


def parse_thresholds(texts: Sequence[str]) -> dict[str | None, ThresholdValue]:
    """Map each model name in `texts` to its threshold. The key None holds the threshold of the other models."""
    from analysis.results.attributes import sanitize_filter_name

    thresholds: dict[str | None, ThresholdValue] = {}
    for text in texts:
        name, separator, _ = text.rpartition("=")
        key, value = sanitize_filter_name(name) if separator else None, _parse_value(text)
        if thresholds.setdefault(key, value) != value:
            option = f"--threshold for {key}" if key else "--threshold"
            raise InputError(format_repeated_option(option, [str(thresholds[key]), str(value)]))
    return thresholds


def _parse_value(text: str) -> ThresholdValue:
    value_text = text.rpartition("=")[2]
    if value_text.strip().lower() == "tuned":
        return "tuned"
    try:
        value = float(value_text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise BadParameter(f"Expected a number or tuned, optionally after NAME=, not {text!r}.")
    return value
