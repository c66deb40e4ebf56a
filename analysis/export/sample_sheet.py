"""The spreadsheet of a seeded sample, which records the settings that reproduce it."""

from typing import NamedTuple

import pandas as pd

from analysis.export.tables import FILTER_SEPARATOR
from analysis.labels.store import BASELINE_COLUMNS
from analysis.selection.question_export import export_by_question
from analysis.selection.samples import draw_sample, export_frame
from qa_data import Dataset


class SampleSettings(NamedTuple):
    """The arguments of `draw_sample`, and the filters that were applied to its results."""

    correct: int
    wrong: int
    seed: int
    stratify: str | None = None
    where: tuple[str, ...] = ()

    def draw(self, results: pd.DataFrame) -> pd.DataFrame:
        """Return the sample of `results`, which must already be filtered by `where`."""
        return draw_sample(results, self.correct, self.wrong, self.seed, self.stratify)

    def to_record(self, data: Dataset) -> dict[str, str | int]:
        return {
            "seed": self.seed,
            "filters": FILTER_SEPARATOR.join(self.where),
            "correct": self.correct,
            "wrong": self.wrong,
            "stratify": self.stratify or "",
            "data": data.name,
        }


def build_sample_sheet(
    sample: pd.DataFrame, data: Dataset, settings: SampleSettings, results: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return `export_frame(sample, data)` with a constant `sample_` column for each of `settings`.

    With the unfiltered `results`, the sheet has a row per sampled question, and every model's answer to it.
    Spreadsheets and CSV readers have no comment syntax in common, so the settings are columns and not a preamble.
    """
    sheet = export_frame(sample, data) if results is None else export_by_question(sample, data, results)
    for name, value in settings.to_record(data).items():
        sheet.insert(len(sheet.columns) - len(BASELINE_COLUMNS), f"sample_{name}", value)
    return sheet
