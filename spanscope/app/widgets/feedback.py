"""Messages, input errors and progress bars."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import streamlit as st

from qa_data import InputError, Progress
from spanscope.app import state
from spanscope.presentation import markup
from spanscope.presentation.time_left import TimeLeftEstimator


def render_message(sentences: str | Sequence[str], tone: Literal["quiet", "info", "warning"] = "quiet") -> None:
    if sentences:
        st.html(markup.render_note(*([sentences] if isinstance(sentences, str) else sentences), tone=tone))


@contextmanager
def catch_input_errors(tone: Literal["info", "warning"] = "info") -> Iterator[None]:
    """Render an `InputError` as a message and continue after the block."""
    try:
        yield
    except InputError as error:
        st.html(markup.render_element("div", markup.render_note(str(error), tone=tone), css="ss-input-error"))


def run_callback(key: str, action: Callable[[], object]) -> None:
    """Call `action`, and store its error for `render_callback_error(key)`, because a callback cannot render."""
    try:
        action()
    except (InputError, OSError) as error:
        get_callback_error(key).set(str(error))


def get_callback_error(key: str) -> state.Draft[str]:
    return state.Draft(("callback error", key), "")


def render_callback_error(key: str) -> None:
    render_message(get_callback_error(key).pop(), "warning")


@contextmanager
def open_progress_bar(label: str, render_footer: Callable[[], object] | None = None) -> Iterator[Progress]:
    """Yield a progress callback. The bar appears at its first call and is removed on exit."""
    placeholder, estimate_time_left = st.empty(), TimeLeftEstimator()
    bar = None

    def report_progress(fraction: float) -> None:
        nonlocal bar
        if bar is None:
            with placeholder.container(border=True):
                bar = st.empty()
                if render_footer:
                    render_footer()
        bar.progress(fraction, markup.escape_label(f"{label}: {fraction:.0%}, {estimate_time_left(fraction)}"))

    try:
        yield report_progress
    finally:
        if bar is not None:
            placeholder.empty()
