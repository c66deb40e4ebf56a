"""The state of one browser tab: its view, which the URL mirrors, and its drafts. No other module uses session state.

The session's `ViewState` is authoritative. It is read from the URL on load and on Back or Forward only, because the
query string of any other rerun can be older than the latest callback.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypedDict, cast

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from spanscope.app.navigation import build_page
from spanscope.app.view_state import ViewState


class WidgetBinding(TypedDict):
    key: str
    on_change: Callable[[], None]


@dataclass
class _Session:
    view: ViewState
    drafts: dict[Hashable, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Draft[Value]:
    """A value outside the URL that survives a change of tab, example or page, such as typed text.

    `PageContext.get_draft` builds a `key` that covers the identity of the data set and the model.
    """

    key: Hashable
    default: Value

    def get(self) -> Value:
        return cast("Value", _get_session().drafts.get(self.key, self.default))

    def set(self, value: Value) -> None:
        _get_session().drafts[self.key] = value

    def pop(self) -> Value:
        """Return the value and reset it to `default`."""
        return cast("Value", _get_session().drafts.pop(self.key, self.default))

    @property
    def widget_key(self) -> str:
        return f"draft {self.key!r}"

    def bind(self) -> WidgetBinding:
        """Return the keyword arguments of a widget that edits this draft."""
        return bind_widget(self.widget_key, self.get(), self.set)


def get_view() -> ViewState:
    """Return the current view. In a fragment or a callback it can be newer than the last full run."""
    return _get_session().view


def update_view(**parameters: object) -> None:
    """Change URL `parameters`, adding an entry to the browser's history. None resets a parameter."""
    session = _get_session()
    session.view = session.view.replace(**parameters)
    _write_url(session.view)


def synchronize_url() -> None:
    """Call before `st.navigation`, which builds a new page's URL from the query parameters that it finds."""
    session = _get_session()
    if _is_history_navigation():
        session.view = _read_url()
    elif _read_url().to_query() != session.view.to_query():  # A navigation link drops the query string.
        _write_url(session.view)


def bind_widget[Value](key: str, value: Value, on_change: Callable[[Value], object]) -> WidgetBinding:
    """Return the keyword arguments of a widget that displays `value` and passes each new value to `on_change`."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value

    def notify_change() -> None:
        if not _is_history_navigation():
            on_change(st.session_state[key])

    return {"key": key, "on_change": notify_change}


def bind_parameter(
    name: str,
    options: Iterable[Any] | None = None,
    default: object = None,
    *,
    format_func: Callable[[Any], str] | None = None,
    resets: Iterable[str] = (),
    key: str | None = None,
) -> WidgetBinding:
    """Return the keyword arguments of a widget that edits the URL parameter `name`.

    With `options`, the value is resolved by `resolve_option`. Otherwise `default` replaces None.
    A change also resets the parameters in `resets`.
    """
    value = get_view().get_parameter(name)
    if options is not None:
        value = resolve_option(value, options, default, format_func)
    elif value is None:
        value = default
    return bind_widget(key or name, value, lambda selected: update_view(**dict.fromkeys(resets), **{name: selected}))


def resolve_option[Option](
    value: object,
    options: Iterable[Option],
    default: object = None,
    format_func: Callable[[Option], str] | None = None,
) -> Option:
    """Return the option that equals `value` or has it as its label, else `default`, else the first option."""
    options = list(options)
    labeled = [option for option in options if format_func and value and format_func(option) == value]
    return next(option for option in cast("list[Option]", [value, *labeled, default, options[0]]) if option in options)


def get_widget_value(key: str, default: Any = None) -> Any:
    """In a callback, this includes text that was committed by the same click."""
    return st.session_state.get(key, default)


def set_widget_value(key: str, value: object) -> None:
    """Call from a callback, or before the widget is rendered."""
    st.session_state[key] = value


def switch_page(page: str, **parameters: object) -> None:
    """Open `page` with `parameters` changed. It stops the calling callback, so call it last."""
    update_view(**parameters)
    st.switch_page(build_page(page), query_params=get_view().to_query())


def set_filters(where: Iterable[str]) -> None:
    update_view(where=tuple(dict.fromkeys(where)), id=None)


def add_filters(where: Iterable[str]) -> None:
    set_filters([*get_view().where, *where])


def remove_filter(text: str) -> None:
    set_filters(other for other in get_view().where if other != text)


def toggle_sort(parameter: str, heading: str, **other_parameters: object) -> None:
    """Set the URL `parameter` to `heading` in ascending order, or in descending order if it already has that value."""
    ascending = f"{heading} ↑"
    order = f"{heading} ↓" if get_view().get_parameter(parameter) == ascending else ascending
    update_view(**{parameter: order}, **other_parameters)


def open_example(question_id: str) -> None:
    update_view(id=question_id)


def show_examples(
    where: Iterable[str] = (), model: str | None = None, outcome: str = "", question_id: str = ""
) -> None:
    """Open Examples with the filters `where` added, `model` in focus and the search cleared."""
    view = get_view()
    filters = tuple(dict.fromkeys([*view.where, *where]))
    switch_page("examples", where=filters, show=model or view.show, outcome=outcome, id=question_id, search=None)


def _get_session() -> _Session:
    if "session" not in st.session_state:
        st.session_state["session"] = _Session(_read_url())
    return cast("_Session", st.session_state["session"])


def _is_history_navigation() -> bool:
    """Streamlit has no public way to distinguish Back to a URL without parameters from a navigation link."""
    run_context = get_script_run_ctx()
    return run_context is not None and run_context.is_history_navigation


def _read_url() -> ViewState:
    return ViewState.from_query({name: st.query_params.get_all(name) for name in st.query_params})


def _write_url(view: ViewState) -> None:
    st.query_params.from_dict(view.to_query())
