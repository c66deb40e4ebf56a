"""The ranking of three or more models, and the matrix of their paired differences."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st
from markupsafe import Markup

import analysis
from analysis.statistics.ranking import SIGNIFICANCE_LEVEL
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import figures
from spanscope.app.widgets.actions import listen_for_actions
from spanscope.app.widgets.feedback import render_message
from spanscope.presentation import display, list_markup, markup
from spanscope.presentation.charts.base import Colors
from spanscope.presentation.downloads import build_table_downloads
from spanscope.presentation.markup import render_element

MIN_RANKED_MODELS = 3


class Ranking(NamedTuple):
    scoreboard: pd.DataFrame
    """From `analysis.rank_models`."""
    pairs: pd.DataFrame
    oracle: pd.DataFrame


def get_ranking(context: PageContext) -> Ranking | None:
    """Return None if there are too few models, or if they are scored on different questions."""

    def compute_ranking() -> Ranking | None:
        results = context.results
        if (results["question_key"][results["scored"]].value_counts() < len(context.models)).any():
            return None
        pairs = analysis.compare_all(results)
        return Ranking(analysis.rank_models(results, pairs=pairs), pairs, analysis.score_oracle(results))

    return context.memoize("ranking", compute_ranking) if len(context.models) >= MIN_RANKED_MODELS else None


def sort_colors_by_rank(context: PageContext) -> Colors:
    """Return the models' colors, best model first if they are ranked. Charts draw their bars in that order."""
    ranking = get_ranking(context)
    return {name: context.colors[name] for name in ranking.scoreboard["model"]} if ranking else context.colors


def render_agreement_buttons(ranking: Ranking) -> None:
    [record] = ranking.oracle.to_dict("records")
    with st.container(horizontal=True):
        for name, label in (("none_right", "Every model misses"), ("all_right", "Every model gets")):
            st.button(
                f"{label} **{record[name]:,}** of {record['total']:,}",
                key=name,
                icon=":material/arrow_forward:",
                icon_position="right",
                disabled=not record[name],
                on_click=state.show_examples,
                args=(record[f"{name}_where"], ranking.scoreboard["model"].iloc[0]),
            )


def render_pair_matrix(context: PageContext, ranking: Ranking) -> None:
    """Render the test of each pair in an expander. A click on a cell opens the pair on Compare."""
    pairs = ranking.pairs
    expander = st.expander(f"All {len(pairs):,} pairs, with Holm's correction", **state.bind_parameter("all_pairs"))
    if not expander.open:
        return
    names = ranking.scoreboard["model"].tolist()
    records = {frozenset((record["a"], record["b"])): record for record in pairs.to_dict("records")}
    headings = [markup.render_model_name(name, context.colors[name]) for name in names]
    rows = [render_element("tr", render_element("td"), *(render_element("th", heading) for heading in headings[1:]))]
    for row_index, a in enumerate(names[:-1]):
        cells = (
            render_element("td", _render_pair(records[frozenset((a, b))], a, b) if column_index > row_index else "")
            for column_index, b in enumerate(names[1:], 1)
        )
        rows.append(render_element("tr", render_element("th", headings[row_index]), *cells))
    with expander:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            render_message(
                "F1 of the row minus the column, paired, with its uncorrected 95% interval and its corrected p-value. "
                "Bold is significant. Click a pair to compare it."
            )
            figures.render_downloads("pairs", lambda: build_table_downloads("pairs", pairs))
        st.html(render_element("div", render_element("table", *rows), css="ss-scoreboard ss-pairs"))
        listen_for_actions("pairs", {"pair": _open_pair})


def _render_pair(record: Mapping[Any, Any], a: str, b: str) -> Markup:
    """`record` is the row of `compare_all` for `a` and `b`, in either order."""
    sign = 1 if record["a"] == a else -1
    low, high = sorted(sign * record[f"f1_difference_{side}"] for side in ("low", "high"))
    return list_markup.render_button(
        render_element("strong", display.format_number(sign * record["f1_difference"], signed=True)),
        render_element("small", display.format_interval(low, high, signed=True)),
        render_element("small", display.format_p_phrase(record["p_value_adjusted"])),
        action="pair",
        value=json.dumps([a, b]),
        css="" if record["p_value_adjusted"] < SIGNIFICANCE_LEVEL else "ss-tie",
        title=f"{a} minus {b}, on {record['total']:,} questions",
    )


def _open_pair(value: str, _subject: str) -> None:
    a, b = json.loads(value)
    state.switch_page("compare", a=a, b=b, id=None)
