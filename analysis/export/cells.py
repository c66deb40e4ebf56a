"""A readable table and its typed cells, which the terminal, Markdown, LaTeX and CSV each write in their own way."""

from dataclasses import dataclass
from math import floor, isnan, log10, nan

import pandas as pd

NO_VALUE = "–"
NO_ANSWER = "(no answer)"
MAX_DIGIT_COUNT = 8
SIGNIFICANCE_LEVELS = (0.05, 0.01, 0.001)
SIGNIFICANCE_NOTE = ", ".join(f"{'*' * count} p < {level}" for count, level in enumerate(SIGNIFICANCE_LEVELS, 1)) + "."
INTERVAL_NOTE = "Parentheses hold 95% intervals."
SPREAD_NOTE = "± is the standard deviation between runs."


@dataclass(frozen=True, eq=False)
class Table:
    """A table for people. A cell is a plain value, a `NumericCell` or a `Verbatim` text."""

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    """Sentences below the table. CSV omits them."""
    title: str = ""
    key_column_count: int = 1
    """The leading columns that identify a row. A table that is split by columns repeats them."""

    def _repr_markdown_(self) -> str:
        from analysis.export.tables import to_markdown  # That module imports this one.

        return to_markdown(self).decode()


class NumericCell:
    """A cell that people read as `str(cell)`, and that CSV stores as numbers."""

    def to_fields(self) -> dict[str, object]:
        """Return the CSV values, keyed by the suffix of their column's name."""
        raise NotImplementedError


@dataclass(frozen=True)
class Score(NumericCell):
    """An estimate and its interval."""

    value: float
    low: float = nan
    high: float = nan
    signed: bool = False
    is_best: bool = False
    """Whether `value` is printed in bold."""
    mark: str = ""
    """A significance mark, which follows the value."""
    spread: float = nan
    """The standard deviation between the runs of a group."""
    digit_count: int = 1

    def __str__(self) -> str:
        return "".join(self.format_parts())

    def format_parts(self) -> tuple[str, str, str]:
        """Return the value, the mark, and the remaining text with its leading space."""
        if isnan(self.value):
            return NO_VALUE, "", ""
        details = "" if isnan(self.spread) else f" ± {format_number(self.spread, False, self.digit_count)}"
        if not isnan(self.low):
            details += f" ({format_interval(self.low, self.high, self.signed, self.digit_count)})"
        return format_number(self.value, self.signed, self.digit_count), self.mark, details

    def to_fields(self) -> dict[str, object]:
        numbers = {"": self.value, " low": self.low, " high": self.high, " SD": self.spread}
        fields: dict[str, object] = {
            suffix: round(number, self.digit_count + 1) for suffix, number in numbers.items() if not isnan(number)
        }
        return fields | ({" mark": self.mark} if self.mark else {})


@dataclass(frozen=True)
class Count(NumericCell):
    """A number of scored questions, and of questions without a prediction."""

    total: int
    missing: int = 0

    def __str__(self) -> str:
        return f"{self.total:,}, {self.missing:,} missing" if self.missing else f"{self.total:,}"

    def to_fields(self) -> dict[str, object]:
        return {"": self.total, " missing": self.missing} if self.missing else {"": self.total}


@dataclass(frozen=True)
class PValue(NumericCell):
    value: float

    def __str__(self) -> str:
        return format_p_value(self.value)

    def to_fields(self) -> dict[str, object]:
        return {"": float(f"{self.value:.3g}")}


@dataclass(frozen=True)
class Verbatim:
    """Users' text. Markdown gets it as a code span, in which a forge creates no link, mention or emoji."""

    text: str

    def __str__(self) -> str:
        return self.text


def format_number(value: float, signed: bool = False, digit_count: int = 1) -> str:
    if pd.isna(value):
        return NO_VALUE
    return format(value, f"{'+' if signed else ''}.{digit_count}f").replace("-", "−")


def format_interval(low: float, high: float, signed: bool = False, digit_count: int = 1) -> str:
    separator = " to " if signed or low < 0 else "–"
    return separator.join(format_number(bound, signed, digit_count) for bound in (low, high))


def format_p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else format_number(value, digit_count=3)


def format_significance_mark(p_value: float) -> str:
    """Return an asterisk for each of `SIGNIFICANCE_LEVELS` that `p_value` is below."""
    return "*" * sum(bool(p_value < level) for level in SIGNIFICANCE_LEVELS)


def build_score_cells(
    frame: pd.DataFrame,
    name: str,
    *,
    signed: bool = False,
    p_value_column: str = "",
    is_best: pd.Series | None = None,
    is_percentage: bool = True,
) -> list[Score]:
    """Return a cell per row from the column `name`, and from its `_low`, `_high` and `_spread` columns if present.

    Args:
        p_value_column: The column from which the significance marks are derived.
        is_best: Which rows are bold.
        is_percentage: False for a score on any other scale, whose decimals then depend on its intervals.
    """
    numbers = frame.reindex(columns=[name, f"{name}_low", f"{name}_high", f"{name}_spread", p_value_column])
    digit_count = 1 if is_percentage else _choose_digit_count(numbers.iloc[:, 2] - numbers.iloc[:, 1])
    best_flags = [False] * len(frame) if is_best is None else is_best.tolist()
    return [
        Score(value, low, high, signed, is_bold, format_significance_mark(p_value), spread, digit_count)
        for (value, low, high, spread, p_value), is_bold in zip(
            numbers.to_numpy(float).tolist(), best_flags, strict=True
        )
    ]


def build_count_cells(frame: pd.DataFrame) -> list[Count]:
    """Return a cell per row from the column `total`, and from `missing` if present."""
    counts = frame.reindex(columns=["total", "missing"], fill_value=0).to_numpy(int).tolist()
    return [Count(total, missing_count) for total, missing_count in counts]


def _choose_digit_count(interval_widths: pd.Series) -> int:
    """Return the decimals that show two significant digits of the median of `interval_widths`."""
    width = interval_widths.median()
    return min(max(0, 1 - floor(log10(width))), MAX_DIGIT_COUNT) if 0 < width < float("inf") else 2
