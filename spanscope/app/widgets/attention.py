"""One model's heatmap on one example, with its controls, and the passage shading that uses the same map."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import streamlit as st
from markupsafe import Markup

from analysis.explanation.attention import get_word_attention, list_linked_words, select_layer_and_head
from qa_data import Example
from qa_models import Explains, Explanation
from qa_models.interface import AttentionMap, Token
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.view_state import ViewState
from spanscope.app.widgets import attribution
from spanscope.app.widgets.feedback import catch_input_errors, render_message
from spanscope.app.widgets.plotly_chart import SerializedFigure, render_plotly_chart, serialize_figure
from spanscope.presentation import list_markup, markup
from spanscope.presentation.charts import heatmap
from spanscope.presentation.passage_markup import Shade

PREFETCH_DELAY_SECONDS = 0.25  # Leaves the CPU to the browser while it paints the current example.
_NO_MAP_OPTION = "Attention"
_prefetch_executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="heatmap-prefetch")
_PENDING_PREFETCH = state.Draft[Future[None] | None]("pending prefetch", None)


class _Selection(NamedTuple):
    """The map, layer and head that the view selects in `explanation`. None averages over layers or heads."""

    explanation: Explanation
    attention: AttentionMap
    layer: int | None
    head: int | None

    def compute_matrix(self) -> AttentionMap:
        return select_layer_and_head(self.attention, self.layer, self.head)


def render_heatmap(
    context: PageContext,
    model: str,
    example: Example,
    span: tuple[int, int] | None,
    prefix: str = "",
    column_count: int = heatmap.DEFAULT_COLUMN_COUNT,
    show_words: bool = False,
) -> None:
    """Render the heatmap of `model` on `example`, with `column_count` columns around `span` in view.

    `prefix` distinguishes the URL parameters of several heatmaps on a page. With `show_words`, each question word
    is a button that sends the action `shade`, for `toggle_shaded_word`.
    """
    loaded_model = context.study.runs[model].model
    if not isinstance(loaded_model, Explains):
        reason = "gives only its answers" if loaded_model.info.reads_text else "is a file of stored answers"
        advice = "Choose a network or a transformer for heatmaps."
        render_message(f"{model} {reason}, so it has no attention to show. {advice}", "info")
        return
    with st.container(key=f"attention-{prefix}", gap="xxsmall"), catch_input_errors():
        with st.spinner("Computing the attention maps…"):
            selection = _select_map(context.explain(model, example, span), state.get_view(), prefix)
        names = [attention.name for attention in selection.explanation.maps] if selection else [_NO_MAP_OPTION]
        names += attribution.list_menu_options(context, model)
        if attribution.is_selected(context, model, prefix):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                _render_map_menu(names, prefix)
                spacer = markup.render_element("span")
                st.html(markup.render_element("div", spacer, _render_image_buttons(), css="ss-toolbar"))
            attribution.render_attribution(context, model, example, prefix)
            return
        if selection is None:
            if len(names) > 1:
                _render_map_menu(names, prefix)
            render_message(f"{model} has no attention maps.", "info")
            return
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            _render_map_menu(names, prefix)
            _render_index_menus(selection, prefix)
            words = _render_words(selection, _get_word_draft(context, model, example.id).get()) if show_words else ""
            st.html(markup.render_element("div", words, _render_image_buttons(), css="ss-toolbar"))
        figure, caption = _get_figure(context, model, example, span, selection, column_count)
        render_plotly_chart(f"{prefix}heatmap", figure)
        render_message(caption)


def prefetch_heatmap(context: PageContext, model: str, example: Example, span: tuple[int, int] | None) -> None:
    """Cache the explanation and the default-size figure of `model` on `example`, on a background thread."""
    if not isinstance(context.study.runs[model].model, Explains):
        return
    view = state.get_view()

    def compute_figure() -> None:
        # An error stays in the future. It is raised again, and displayed, if the user opens `example`.
        time.sleep(PREFETCH_DELAY_SECONDS)
        if selection := _select_map(context.explain(model, example, span), view, ""):
            _get_figure(context, model, example, span, selection, heatmap.DEFAULT_COLUMN_COUNT)

    if pending := _PENDING_PREFETCH.get():
        pending.cancel()
    _PENDING_PREFETCH.set(_prefetch_executor.submit(compute_figure))


def toggle_shaded_word(context: PageContext, model: str, question_id: str, word_index: int) -> None:
    draft = _get_word_draft(context, model, question_id)
    draft.set(None if draft.get() == word_index else word_index)


def compute_word_shading(
    context: PageContext, model: str, example: Example, span: tuple[int, int] | None
) -> tuple[list[Shade], str]:
    """Return the passage's shades for the selected question word, in the heatmap's map and scale, and a caption."""
    word_index = _get_word_draft(context, model, example.id).get()
    if word_index is None or attribution.is_selected(context, model):
        return [], ""
    selection = _select_map(context.explain(model, example, span), state.get_view(), "")
    if selection is None or word_index >= len(words := list_linked_words(selection.explanation, selection.attention)):
        return [], ""
    attention, word = selection.compute_matrix(), words[word_index]
    token_weights = get_word_attention(attention, word)
    opacities = heatmap.select_scale(attention).compute_opacities([weight for _, weight in token_weights])
    shades = [
        Shade(token.start, token.end, weight, opacity)
        for (token, weight), opacity in zip(token_weights, opacities.tolist(), strict=True)
        if token.start is not None and token.end is not None
    ]
    return shades, _describe_shading(attention, word, token_weights)


def _describe_shading(attention: AttentionMap, word: Token, token_weights: list[tuple[Token, float]]) -> str:
    special_weights = [(token.text, weight) for token, weight in token_weights if token.start is None]
    if attention.rows.side == "question":
        text_weight = sum(weight for token, weight in token_weights if token.start is not None)
        parts = [f"{weight:.1%} to {name}" for name, weight in [("the passage text", text_weight), *special_weights]]
        return f"Shaded on the heatmap's scale. “{word.text}” gives {', '.join(parts)}."
    sentences = [f"Shaded on the heatmap's scale by the weight that each passage word gives to “{word.text}”."]
    sentences += [f"{name} gives it {weight:.1%}." for name, weight in special_weights]
    sentences += [
        f"On average, {attention.weights[:, index].mean():.1%} goes to {token.text}."
        for index, token in enumerate(attention.columns.tokens)
        if token.start is None and token != word
    ]
    return " ".join(sentences)


def _get_word_draft(context: PageContext, model: str, question_id: str) -> state.Draft[int | None]:
    return context.get_draft(("shaded word", question_id), None, model)


def _list_index_options(attention: AttentionMap) -> dict[str, list[str]]:
    """Return the options of the layer and head menus of `attention`. The mean is first."""
    if attention.weights.ndim == 2:
        return {}
    return {
        dimension: [f"Mean of {dimension}s", *(f"{dimension.capitalize()} {index + 1}" for index in range(count))]
        for dimension, count in zip(("layer", "head"), attention.weights.shape, strict=False)
    }


def _select_map(explanation: Explanation, view: ViewState, prefix: str) -> _Selection | None:
    """If `explanation` lacks the map that `view` names, as when a second reader did not run, the first is used."""
    maps = {attention.name: attention for attention in explanation.maps}
    if not maps:
        return None
    attention = maps[state.resolve_option(view.get_parameter(f"{prefix}map"), maps)]
    indices = {
        dimension: options.index(value) - 1
        for dimension, options in _list_index_options(attention).items()
        if (value := view.get_parameter(prefix + dimension)) in options[1:]
    }
    return _Selection(explanation, attention, indices.get("layer"), indices.get("head"))


def _get_figure(
    context: PageContext,
    model: str,
    example: Example,
    span: tuple[int, int] | None,
    selection: _Selection,
    column_count: int,
) -> tuple[SerializedFigure, str]:
    """Return the cached figure and its caption."""

    def build_figure() -> tuple[SerializedFigure, str]:
        explanation, attention = selection.explanation, selection.compute_matrix()
        sentences = [attention.description, heatmap.format_drag_hint(attention, column_count)]
        if explanation.window_count > 1:
            sentences.insert(1, f"This is window {explanation.window + 1} of {explanation.window_count}.")
        figure = serialize_figure(heatmap.build_heatmap(explanation, attention, span, column_count))
        return figure, " ".join(sentences).strip()

    map_key = (selection.attention.name, selection.layer, selection.head)
    key = ("heatmap", example.question, example.context, span, map_key, column_count)
    return context.memoize_for_model(model, key, build_figure)


def _render_map_menu(names: list[str], prefix: str) -> None:
    selected_name = state.resolve_option(state.get_view().get_parameter(f"{prefix}map"), names)
    width = min(310, 60 + 7 * len(selected_name))  # Pixels, to fit the selected name.
    binding = state.bind_parameter(f"{prefix}map", names)
    st.selectbox("Attention map", names, width=width, label_visibility="collapsed", **binding)


def _render_index_menus(selection: _Selection, prefix: str) -> None:
    for dimension, options in _list_index_options(selection.attention).items():
        binding = state.bind_parameter(prefix + dimension, options)
        st.selectbox(dimension.capitalize(), options, width=155, label_visibility="collapsed", **binding)


def _render_words(selection: _Selection, selected_index: int | None) -> Markup:
    if not (words := list_linked_words(selection.explanation, selection.attention)):
        return Markup()
    chips = (
        list_markup.render_chip(word.text, "shade", str(index), index == selected_index)
        for index, word in enumerate(words)
    )
    label = markup.render_element("span", "Shade by", css="ss-quiet", title="Click a word to shade the passage")
    return markup.render_element("div", label, *chips, css="ss-row")


def _render_image_buttons() -> Markup:
    """Return the buttons with which actions.js saves the visible part of the heatmap."""
    buttons = (
        markup.render_element(
            "button", name, css=css, data_image_format=name.lower(), aria_label=f"Save the heatmap as {name}"
        )
        for name, css in (("PNG", "ss-link ss-camera"), ("SVG", "ss-link"))
    )
    return markup.render_element("div", *buttons, css="ss-row")
