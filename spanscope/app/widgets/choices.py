"""Controls and preconditions that several pages share."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from analysis.results import attributes
from analysis.results.study import require_gold
from qa_data import InputError
from spanscope.app import state
from spanscope.app.context import PageContext


def require_scores(context: PageContext) -> None:
    require_gold(context.results)
    require_questions(context)


def require_questions(context: PageContext) -> None:
    if not context.results["scored"].any():
        raise InputError("No question with a prediction passes these filters. Remove one in the sidebar.")


def select_model(
    names: Sequence[str],
    parameter: str = "show",
    label: str = "Model",
    default: str | None = None,
    **widget_kwargs: Any,
) -> str:
    """Render a menu of `names` for the URL `parameter`. `show` is the model in focus, which pages share."""
    widget_kwargs.setdefault("width", 200)
    return str(st.selectbox(label, names, **state.bind_parameter(parameter, names, default), **widget_kwargs))


def select_attribute(
    context: PageContext, label: str, parameter: str, default: str | None, **widget_kwargs: Any
) -> str | None:
    """Render a menu of attributes for the URL `parameter`. If `default` is None, the menu also offers Nothing."""
    names = [*([] if default else [""]), *attributes.list_attributes(context.unfiltered_results)]
    binding = state.bind_parameter(parameter, names, default, format_func=format_attribute_label)
    widget_kwargs.setdefault("width", 190)
    return st.selectbox(label, names, format_func=format_attribute_label, **binding, **widget_kwargs) or None


def format_attribute_label(name: str) -> str:
    if not name:
        return "Nothing"
    label = attributes.get_attribute(name).label
    return f"{label} (your column)" if name.startswith(attributes.USER_COLUMN_PREFIX) else label
