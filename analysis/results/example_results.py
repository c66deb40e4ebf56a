"""One question with the answers of a study's models."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import pandas as pd

from analysis.results.schema import require_columns
from qa_data import Dataset, Example, InputError
from qa_data.rich_display import RichDisplay
from qa_data.text.messages import quote_text

if TYPE_CHECKING:
    from analysis.results.study import Study

_MAX_LISTED_ANSWERS = 4


@dataclass(frozen=True, eq=False, repr=False)
class ExampleResults(RichDisplay):
    example: Example
    rows: pd.DataFrame
    """The question's rows of the results frame, one per model."""

    @classmethod
    def select(cls, study: Study, key: str | int, results: pd.DataFrame | None = None) -> ExampleResults:
        """Return the question whose id is the string `key`, or whose index is the integer `key`.

        Its rows are taken from `results`, or else from the results of `study` at the default thresholds.
        """
        example = _find_example(study.data, key)
        results = study.results(missing="skip") if results is None else results
        require_columns(results, "id", "model", "prediction")
        rows = results[results["id"] == example.id]
        if rows.empty:
            raise InputError(f"The results have no row for the id {quote_text(example.id)}. Give the unfiltered frame.")
        return cls(example, rows)

    @property
    def answers(self) -> dict[str, str | None]:
        """Each model's answer: empty if it abstains, and None if its prediction is missing."""
        pairs = zip(self.rows["model"], self.rows["prediction"], strict=True)
        return {name: None if pd.isna(answer) else answer for name, answer in pairs}

    def __repr__(self) -> str:
        items = [
            f"{name!r}: {answer if answer is None else quote_text(answer)}" for name, answer in self.answers.items()
        ]
        if len(items) > _MAX_LISTED_ANSWERS:
            items[_MAX_LISTED_ANSWERS:] = ["…"]
        question = quote_text(self.example.question)
        return f"ExampleResults({quote_text(self.example.id)}, {question}, answers={{{', '.join(items)}}})"


def _find_example(data: Dataset, key: object) -> Example:
    if isinstance(key, str) and key in data.positions:
        return data[data.positions[key]]
    if isinstance(key, Integral) and -len(data) <= int(key) < len(data):
        return data[int(key)]
    raise InputError(
        f"{data.name} has no question {key!r:.60}. Give an id as a string, such as {data[0].id!r}, "
        f"or an index from 0 to {len(data) - 1}."
    )
