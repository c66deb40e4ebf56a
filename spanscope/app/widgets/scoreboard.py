"""A table of scores with a row per model. Each score is a button that opens its questions."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from analysis.export.score_tables import TIE_NOTE
from analysis.results.metrics import METRICS
from analysis.selection import filters
from spanscope.app import state
from spanscope.app.widgets.actions import Handler, listen_for_actions
from spanscope.presentation import display, markup
from spanscope.presentation.charts.base import Colors
from spanscope.presentation.markup import render_element

ORACLE_LABEL = "Best per question"
_ANSWERABILITY_BY_PREFIX = {"HasAns": "yes", "NoAns": "no"}
_UNANSWERABLE_DESCRIPTION = "The percentage of unanswerable questions on which the model abstains. EM equals F1 here."
_ORACLE_DESCRIPTION = "The score if the best of these models were picked for each question."

Record = Mapping[Any, Any]


def render_scoreboard(scoreboard: pd.DataFrame, colors: Colors, oracle: pd.DataFrame | None = None) -> None:
    """Render `scoreboard` as one element: a widget per score is slower.

    `scoreboard` is from `analysis.scoreboard`, or from `analysis.rank_models` if `oracle` is given.
    """
    labels = display.get_score_labels()
    del labels["HasAns_equivalent"]  # The chart by answerability shows it, and the table would wrap.
    is_ranking = oracle is not None
    # A ranking has many rows, so a count that all of them share is in the heading.
    shared_counts = {
        prefix: f"n={scoreboard[f'{prefix}_total'].iloc[0]:,}"
        for prefix in _ANSWERABILITY_BY_PREFIX
        if is_ranking and scoreboard[f"{prefix}_total"].nunique() == 1
    }
    rows = [_render_headings(labels, shared_counts, is_ranking)]
    for record, count in zip(scoreboard.to_dict("records"), display.format_counts(scoreboard), strict=True):
        model = record["model"]
        runs = f", {record['runs']} runs" if record.get("runs", 1) > 1 else ""
        note = markup.render_note(f"n={count}{runs}{display.format_harness_suffix(record)}")
        cells: list[str] = [markup.render_model_name(model, colors[model]) + note]
        if is_ranking:
            cells = [str(record["rank"]), *cells, record["tie_groups"]]
        cells += [_render_score(record, name, label, model, shared_counts) for name, label in labels.items()]
        rows.append(_render_row(cells))
    handlers: dict[str, Handler] = {"score": _open_score_questions}
    if oracle is not None:
        [record] = oracle.to_dict("records")
        title = render_element("b", ORACLE_LABEL, title=_ORACLE_DESCRIPTION)
        cells = [_render_score(record, name, label) if name in record else "" for name, label in labels.items()]
        rows.append(_render_row(["", title + markup.render_note(f"n={record['total']:,}"), "", *cells]))
        handlers["oracle"] = lambda _value, _subject: state.show_examples(oracle["where"].item())
    css = "ss-scoreboard ss-ranking" if is_ranking else "ss-scoreboard"
    st.html(render_element("div", render_element("table", *rows), css=css))
    listen_for_actions("scoreboard", handlers)


def _render_headings(labels: Mapping[str, str], shared_counts: Mapping[str, str], is_ranking: bool) -> Markup:
    descriptions = {name: metric.description for name, metric in METRICS.items()}
    descriptions["NoAns_f1"] = _UNANSWERABLE_DESCRIPTION
    headings = [render_element("td")]
    if is_ranking:
        headings = [
            render_element("th", "#"),
            render_element("th", "Model"),
            render_element("th", "Ties", title=TIE_NOTE),
        ]
    for name, label in labels.items():
        count = shared_counts.get(name.partition("_")[0])
        details = [render_element("div", count)] if count else []
        headings.append(render_element("th", label, *details, title=descriptions.get(name, "")))
    return render_element("tr", *headings)


def _render_row(cells: list[str]) -> Markup:
    return render_element("tr", *(render_element("td", cell) for cell in cells))


def _render_score(
    record: Record, name: str, label: str, model: str | None = None, shared_counts: Mapping[str, str] | None = None
) -> Markup:
    """Return the button of the score `name` of `model`, or of the oracle if `model` is None."""
    if pd.isna(record[name]):
        return markup.render_note("No questions")
    value: list[str] = [display.format_number(record[name])]
    if pd.notna(spread := record.get(f"{name}_spread", float("nan"))):
        value.append(render_element("span", f" ±\u00a0{display.format_number(spread)}", css="ss-spread"))
    details = [display.format_interval(record[f"{name}_low"], record[f"{name}_high"])]
    if (prefix := name.partition("_")[0]) in _ANSWERABILITY_BY_PREFIX and prefix not in (shared_counts or ()):
        details.append(f"n={record[f'{prefix}_total']:,}")
    return render_element(
        "button",
        render_element("strong", *value),
        *(render_element("small", detail) for detail in details),
        title=f"{label} of {model or 'the best model per question'}: open its questions",
        data_action="score" if model else "oracle",
        data_value=f"{name} {model}" if model else name,
    )


def _open_score_questions(value: str, _subject: str) -> None:
    """`value` is a score column and a model name, separated by a space."""
    name, _, model = value.partition(" ")
    answerability = _ANSWERABILITY_BY_PREFIX.get(name.partition("_")[0])
    state.show_examples([filters.format_equality_filter("answerable", answerability)] if answerability else [], model)
