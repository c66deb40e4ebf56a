"""Self-contained HTML for the values that a notebook displays. It has no script, and inherits the theme's colors."""

from collections.abc import Sequence
from functools import singledispatch
from pathlib import Path

import numpy as np
import pandas as pd
from markupsafe import Markup

import analysis
from analysis import Study
from analysis.explanation.attention import select_layer_and_head
from analysis.export.score_tables import BEST_NOTE, build_score_table
from analysis.results.example_results import ExampleResults
from analysis.results.run_groups import RUN_RESULTS, expand_runs, select_first_runs
from qa_data import InputError
from qa_data.text.messages import format_count
from qa_models.interface import Explanation, Token
from spanscope.presentation import display, example_markup, markup, passage_markup
from spanscope.presentation.charts.base import assign_colors
from spanscope.presentation.markup import render_element
from spanscope.presentation.passage_markup import Shade

TOP_TOKEN_COUNT = 3
MAX_VISIBLE_NOTICES = 3
_INLINE_STYLES = Path(__file__).with_name("inline_styles.css").read_text(encoding="utf-8")


def render_inline(value: object) -> Markup:
    """Return `value` with its style sheet. Nesting scopes the rules, and gives them priority over the notebook's."""
    style = render_element("style", Markup(f".ss-inline {{ {markup.STYLES}{_INLINE_STYLES} }}"))
    # MathJax would typeset the text between two dollar signs.
    return style + render_element("div", _render_value(value), css="ss-inline tex2jax_ignore mathjax_ignore")


@singledispatch
def _render_value(value: object) -> Markup:
    raise TypeError(f"No inline markup is registered for {type(value).__name__}.")


@_render_value.register
def _render_study(study: Study) -> Markup:
    data, colors = study.data, assign_colors(study.runs)
    counts = [format_count(len(data), "question"), format_count(len(data.passages), "passage")]
    heading = _render_heading(f"Study: {data.name}", ", ".join([*counts, format_count(len(study.runs), "model")]))
    if not data.has_gold:
        names = markup.render_facts([markup.render_model_name(name, color)] for name, color in colors.items())
        return example_markup.render_stack(heading, names, _render_notices(study.notices(False)))
    try:
        results = study.results(attributes=False)
    except InputError:  # The models have no question in common.
        results = study.results(attributes=False, missing="skip")
    score_table = build_score_table(analysis.scoreboard(results))
    table, legend = display.format_table(score_table), [note for note in score_table.notes if note != BEST_NOTE]
    table["Model"] = pd.Series(
        [markup.render_model_name(name, colors[name]) for name in table["Model"]], table.index, object
    )
    notices = [*study.notices(False, results["missing_policy"].iloc[0]), *study.list_tuning_notices(results)]
    return example_markup.render_stack(
        heading,
        render_element("div", markup.render_table(table), css="ss-scroll"),
        markup.render_note(" ".join([f"Metric: {data.metric_name}.", *legend])),
        _render_notices(notices),
    )


@_render_value.register
def _render_example(results: ExampleResults) -> Markup:
    example, rows = results.example, select_first_runs(results.rows).to_dict("records")
    runs = expand_runs(results.rows).dropna(subset="run").to_dict("records") if RUN_RESULTS in results.rows else []
    colors = assign_colors(results.rows["model"].astype("category").cat.categories)
    return example_markup.render_stack(
        example_markup.render_question(example),
        example_markup.render_answers(example, rows, colors, runs=runs),
        example_markup.render_marked_passage(example, rows, colors),
        markup.render_note(" · ".join(filter(None, (example.title, f"id {example.id}")))),
    )


@_render_value.register
def _render_explanation(explanation: Explanation) -> Markup:
    text, spans = _join_tokens(explanation.passage)
    shades, caption = _compute_attention_shades(explanation, spans)
    blocks = [
        markup.render_question(_join_tokens(explanation.question)[0]),
        passage_markup.render_passage(text, shades=shades),
    ]
    if len(explanation.start_probabilities):
        columns = (
            _render_top_tokens("Most probable start", explanation.passage, explanation.start_probabilities),
            _render_top_tokens("Most probable end", explanation.passage, explanation.end_probabilities),
        )
        blocks.append(render_element("div", *columns, css="ss-columns"))
    sentences = [caption]
    if explanation.window_count > 1:
        sentences.append(f"This is window {explanation.window + 1} of {explanation.window_count}.")
    if explanation.maps:
        names = ", ".join(f"“{attention.name}”" for attention in explanation.maps)
        sentences.append(f"Heatmaps for spanscope.notebook.plot_attention: {names}.")
    return example_markup.render_stack(*blocks, markup.render_note(*filter(None, sentences)))


def _render_heading(title: str, detail: str) -> Markup:
    return markup.render_question(render_element("span", title, " ", render_element("small", detail, css="ss-quiet")))


def _render_notices(notices: Sequence[str]) -> Markup:
    note = markup.render_note(*notices)
    if len(notices) <= MAX_VISIBLE_NOTICES:
        return note
    summary = render_element("summary", format_count(len(notices), "notice"), css="ss-note")
    return render_element("details", summary, note)


def _render_top_tokens(title: str, tokens: Sequence[Token], probabilities: np.ndarray) -> Markup:
    indices = np.argsort(-np.asarray(probabilities), kind="stable")[:TOP_TOKEN_COUNT]
    meters = example_markup.render_meters((tokens[index].text, float(probabilities[index])) for index in indices)
    return render_element("div", markup.render_note(title), meters)


def _join_tokens(tokens: Sequence[Token]) -> tuple[str, dict[Token, tuple[int, int]]]:
    """Return the text of the `tokens` that have offsets, with a space in each gap, and the range of each in it."""
    pieces: list[str] = []
    spans, length, previous_end = {}, 0, None
    for token in tokens:
        if token.start is not None:
            pieces.append(token.text if previous_end is None or token.start <= previous_end else f" {token.text}")
            length, previous_end = length + len(pieces[-1]), token.end
            spans[token] = (length - len(token.text), length)
    return "".join(pieces), spans


def _compute_attention_shades(explanation: Explanation, spans: dict[Token, tuple[int, int]]) -> tuple[list[Shade], str]:
    """Shade each passage token by its mean weight in the first map that attends to the passage. Add a caption."""
    attention = next((attention for attention in explanation.maps if attention.columns.side == "passage"), None)
    if attention is None:
        return [], ""
    attention = select_layer_and_head(attention)
    weights = np.nan_to_num(attention.weights.mean(axis=0, dtype=np.float32))  # (columns,)
    pairs = zip(attention.columns.tokens, weights.tolist(), strict=True)
    weights_by_span = {spans[token]: weight for token, weight in pairs if token in spans and weight > 0}
    max_weight = max(weights_by_span.values(), default=1)
    shades = [Shade(*span, weight, (weight / max_weight) ** 0.5) for span, weight in weights_by_span.items()]
    return shades, f"A stronger shade is a higher mean weight in “{attention.name}”."
