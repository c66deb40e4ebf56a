"""The corrected scores, which Overview and Errors show beside the official ones."""

import streamlit as st

import analysis
from analysis.export.cells import Table
from analysis.labels.tables import build_corrected_score_table
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import figures
from spanscope.presentation.downloads import build_table_downloads

AUDIT_TAB, TO_REVIEW, REVIEWED = "Label errors", "To review", "Reviewed"


def get_corrected_score_table(context: PageContext) -> Table | None:
    """Return the scores under the page's filters, or None if no correction changes one of those questions."""
    if not (corrections := context.labels.read_corrections()):
        return None
    scores = context.memoize(
        ("corrected scores", frozenset(corrections.items())),
        lambda: analysis.compute_corrected_scores(context.results, context.labels),
    )
    return None if scores.empty else build_corrected_score_table(scores)


def render_corrected_scores(context: PageContext) -> None:
    """Render a card with the official and corrected scores, unless no correction applies."""
    if (table := get_corrected_score_table(context)) is None:
        return
    with figures.render_card(table.title, key="corrected-scores") as toolbar:
        with toolbar:
            st.button("Show the corrections", type="tertiary", icon=":material/fact_check:", on_click=_show_reviewed)
            figures.render_downloads("corrected-scores", lambda: build_table_downloads("corrected-scores", table))
        figures.render_static_table(table.frame.map(_format_cell), *table.notes)


def _format_cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


def _show_reviewed() -> None:
    state.switch_page("errors", view_of_errors=AUDIT_TAB, suspects=REVIEWED, id=None)
