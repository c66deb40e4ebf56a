"""The download formats of tables, samples and charts. A file's content is built only on request."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd

from analysis.export.cells import Table
from analysis.export.sample_sheet import SampleSettings, build_sample_sheet
from analysis.export.tables import escape_inline_markdown, to_csv, to_latex, to_markdown
from analysis.results.run_groups import RUN_RESULTS
from qa_data import Dataset
from spanscope.presentation import display
from spanscope.presentation.charts.base import Chart


class Download(NamedTuple):
    label: str
    name: str
    mime: str
    make: Callable[[], bytes]


def build_table_downloads(
    name: str, display_table: pd.DataFrame | Table, exact_table: pd.DataFrame | None = None
) -> list[Download]:
    """Return `display_table` as CSV, Markdown and LaTeX. If given, the unrounded `exact_table` is used for CSV."""
    return _build_text_downloads(
        name,
        partial(to_csv, display_table if exact_table is None else exact_table),
        partial(to_markdown, display_table),
        partial(to_latex, display_table),
    )


def build_sample_downloads(
    sample: pd.DataFrame, data: Dataset, settings: SampleSettings, results: pd.DataFrame | None = None
) -> list[Download]:
    """Return `sample` as CSV, Markdown and LaTeX. Every file records `settings`.

    If the unfiltered `results` have several models or runs, a second CSV has their answers side by side.
    """
    fields = (f"{name}: {value}" for name, value in settings.to_record(data).items() if value != "")
    caption = " ".join(f"Sample ({'; '.join(fields)})".split())
    format_table = partial(display.format_example_table, sample, "model")
    downloads = _build_text_downloads(
        "spanscope-sample",
        lambda: to_csv(build_sample_sheet(sample, data, settings)),
        lambda: to_markdown(format_table()) + f"\n{escape_inline_markdown(caption)}\n".encode(),
        lambda: f"% {caption}\n".encode() + to_latex(format_table()),
    )
    if results is not None and (results["model"].nunique() > 1 or RUN_RESULTS in results):
        downloads.insert(1, build_question_download(partial(build_sample_sheet, sample, data, settings, results)))
    return downloads


def build_question_download(build_sheet: Callable[[], pd.DataFrame]) -> Download:
    """Return the CSV of `build_sheet()`, which has the models' answers side by side."""
    return Download("CSV, a row per question", "spanscope-questions.csv", "text/csv", lambda: to_csv(build_sheet()))


def build_chart_downloads(name: str, chart: Chart) -> list[Download]:
    return [
        Download("SVG", f"{name}.svg", "image/svg+xml", chart.to_svg),
        Download("PNG", f"{name}.png", "image/png", chart.to_png),
        Download("PDF", f"{name}.pdf", "application/pdf", chart.to_pdf),
    ]


def _build_text_downloads(
    name: str, make_csv: Callable[[], bytes], make_markdown: Callable[[], bytes], make_latex: Callable[[], bytes]
) -> list[Download]:
    return [
        Download("CSV", f"{name}.csv", "text/csv", make_csv),
        Download("Markdown", f"{name}.md", "text/markdown", make_markdown),
        Download("LaTeX", f"{name}.tex", "application/x-tex", make_latex),
    ]
