"""The active filters and threshold overrides as removable chips, and menus that add, save and restore filters."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from analysis import tag_counts
from analysis.results import attributes
from analysis.results.run_groups import count_runs
from analysis.results.thresholds import TUNED
from analysis.selection import filters, groups
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets.choices import format_attribute_label
from spanscope.app.widgets.feedback import render_callback_error, render_message, run_callback
from spanscope.presentation import markup

_ADD_MENU_KEY, _SELECTED_FILTER_KEY = "add filter", "selected filter"
_TYPED_FILTER = state.Draft("typed filter", "")


def render_filter_panel(context: PageContext) -> None:
    st.subheader("Filters", anchor=False)
    with st.container(gap="xsmall", key="chips"):
        _render_filter_chips(context)
    with st.container(horizontal=True):
        add_menu = st.popover(
            "Add", icon=":material/filter_alt:", type="tertiary", key=_ADD_MENU_KEY, on_change="rerun"
        )
        saved_menu = st.popover(
            "Saved", icon=":material/bookmark:", type="tertiary", key="saved filters", on_change="rerun"
        )
    if add_menu.open:
        with add_menu:
            _render_add_menu(context.unfiltered_results)
    if saved_menu.open:
        with saved_menu:
            _render_saved_menu(context)
    if context.threshold_overrides or context.threshold_errors:
        st.subheader("Moved thresholds", anchor=False)
        with st.container(gap="xsmall", key="threshold-chips"):
            _render_threshold_chips(context)


def _render_threshold_chips(context: PageContext) -> None:
    for name, threshold in {**context.threshold_overrides, **dict.fromkeys(context.threshold_errors, TUNED)}.items():
        label = markup.escape_label(f"{name}, cross-validated" if threshold == TUNED else f"{name} at {threshold:.3g}")
        error = context.threshold_errors.get(name)
        reset = partial(context.set_threshold, name, None)
        _render_chip(f"~~{label}~~" if error else label, f"threshold chip {name}", reset)
        if error:
            render_message(f"Not applied. {error}")
    if any(threshold != TUNED for threshold in context.threshold_overrides.values()):
        render_message("A threshold chosen on these questions inflates the scores on them.")


def _render_filter_chips(context: PageContext) -> None:
    results = context.unfiltered_results
    for text in context.where:
        description = markup.escape_label(filters.describe_filter(results, text))
        question_count = _count_questions(results["row"][filters.compute_filter_mask(results, text)])
        _render_chip(f"{description} :gray[· {question_count:,}]", f"chip {text}", partial(state.remove_filter, text))
    for text, error in context.invalid_filters.items():
        _render_chip(f"~~{markup.escape_label(text)}~~", f"chip {text}", partial(state.remove_filter, text))
        render_message(f"Not applied. {error}")
    total_count = len(context.study.data)
    if context.where:
        render_message(f"{_count_questions(context.results['row']):,} of {total_count:,} questions.")
    else:
        render_message(f"All {total_count:,} questions. Click a chart's row label to filter.")


def _count_questions(example_indices: pd.Series) -> int:
    return int(np.count_nonzero(np.bincount(example_indices.to_numpy())))


def _render_chip(label: str, key: str, remove: Callable[[], None]) -> None:
    st.button(label, key=key, icon=":material/close:", icon_position="right", wrap=True, on_click=remove)


def _render_add_menu(results: pd.DataFrame) -> None:
    def add_filter(text: str | None) -> None:
        if text:
            filters.compute_filter_mask(results, text)  # An invalid filter raises, and stays in its text box.
            state.add_filters([text])
            _TYPED_FILTER.pop()
            state.set_widget_value(_ADD_MENU_KEY, False)

    def add_typed_filter(text: str) -> None:
        _TYPED_FILTER.set(text)
        run_callback("filters", partial(add_filter, text.strip()))

    name = st.selectbox("Attribute", [*attributes.list_attributes(results), "tag"], format_func=format_attribute_label)
    if name == "tag":
        options = [where[0] for where in tag_counts(results)["where"]]
    else:
        codes, texts = groups.bin_column(results[name].dropna() if name == "stability" else results[name])
        options = [texts[code] for code in np.unique(codes)]
    if attributes.get_attribute(name).is_model_dependent:
        names = [model for model, count in count_runs(results).items() if count > 1 or name != "stability"]
        model = st.selectbox("Of the model", names)
        options = list(groups.bind_filters_to_model(options, model))
    st.selectbox(
        "Value",
        options,
        None,
        format_func=lambda text: filters.describe_filter(results, text, named=False),
        **state.bind_widget(_SELECTED_FILTER_KEY, None, lambda text: run_callback("filters", lambda: add_filter(text))),
    )
    st.text_input(
        "Or type one",
        placeholder="question~why",
        help="The syntax of `--where`: `100<=context_length<150`, `question_type=who|when`, `f1@bidaf<50%`.",
        **state.bind_widget(_TYPED_FILTER.widget_key, _TYPED_FILTER.get(), add_typed_filter),
    )
    render_callback_error("filters")


def _render_saved_menu(context: PageContext) -> None:
    labels = context.labels
    for name, where in labels.list_saved_filters().items():
        with st.container(horizontal=True, vertical_alignment="center"):
            restore = partial(state.set_filters, where)
            st.button(markup.escape_label(name), key=f"restore {name}", width="stretch", on_click=restore)
            st.button("Delete", key=f"delete {name}", type="tertiary", on_click=partial(labels.delete_filter, name))
    if not context.where:
        render_message("Add a filter, and you can save it here under a name.")
        return

    def save_filters() -> None:
        labels.save_filter(state.get_widget_value("filter name"), context.where)
        state.set_widget_value("filter name", "")

    with st.form("save filter", border=False):
        st.text_input("Save the current filters as", key="filter name", max_chars=100)
        st.form_submit_button("Save", on_click=partial(run_callback, "saved filters", save_filters))
    render_callback_error("saved filters")
