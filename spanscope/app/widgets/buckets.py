"""The bucket edges of numeric attributes, and the menu that edits them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import streamlit as st

from analysis.results import attributes
from analysis.selection import groups
from qa_data import InputError
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets.feedback import render_message
from spanscope.presentation import markup


def get_edges(context: PageContext, names: Iterable[str], prefix: str = "") -> dict[str, list[float]]:
    """Return the edges of the numeric attributes among `names`, from the URL parameters `{prefix}{name}_edges`.

    Where that is empty or invalid, the edges come from the unfiltered results, so that a filter does not change them.
    """
    edges = {}
    for name in _list_numeric_attributes(context, names):
        edges[name] = context.memoize(
            ("default edges", name), partial(groups.compute_default_edges, context.unfiltered_results[name])
        )
        if text := _get_edges_text(name, prefix):
            with suppress(InputError):  # `render_edge_errors` reports it.
                edges[name] = groups.parse_edges(text)
    return edges


def render_edges_menu(context: PageContext, names: Iterable[str], prefix: str = "") -> None:
    """Render a menu with an input for each numeric attribute among `names`."""
    if numeric_names := _list_numeric_attributes(context, names):
        # The inputs are built even while the menu is closed, so that the click that closes it commits their text.
        with st.popover("Buckets", type="tertiary", icon=":material/straighten:"):
            for name, edges in get_edges(context, numeric_names, prefix).items():
                st.text_input(
                    f"{markup.escape_label(attributes.get_attribute(name).label)}: a new bucket begins at",
                    placeholder=", ".join(f"{edge:g}" for edge in edges),
                    **state.bind_parameter(f"{prefix}{name}_edges"),
                )


def render_edge_errors(context: PageContext, names: Iterable[str], prefix: str = "") -> None:
    """Report invalid edges outside the menu, where the message remains visible after the menu closes."""
    for name in _list_numeric_attributes(context, names):
        try:
            if text := _get_edges_text(name, prefix):
                groups.parse_edges(text)
        except InputError as error:
            render_message(f"{attributes.get_attribute(name).label} uses its default buckets. {error}", "warning")


def _get_edges_text(name: str, prefix: str) -> str:
    return str(state.get_view().get_parameter(f"{prefix}{name}_edges")).strip()


def _list_numeric_attributes(context: PageContext, names: Iterable[str]) -> list[str]:
    return [name for name in names if groups.is_numeric(context.unfiltered_results[name])]
