"""Calls Python functions for clicks and keys on HTML that has a `data-action` attribute.

One `st.html` element with many actions renders faster than a widget per action. The browser sends every event that
the server has not acknowledged, so events survive reruns that Streamlit merges or interrupts. A click sends the
element's `data-value`, an `input` sends its text on Enter or blur, and the arrow keys send `step` with -1 or 1.
A click on a Vega mark sends `chart`, for `figures.dispatch_chart_click`.

Once any listener is mounted, the script also autosaves notes, saves heatmaps as images, marks slow runs, and delays a
change of page until typed text has reached the server.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import streamlit as st
from streamlit.components.v2 import component

from spanscope.app import state

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")

Handler = Callable[[str, str], object]
"""Receives the event's value, and the `subject` that was on screen when the event occurred."""


def listen_for_actions(name: str, handlers: Mapping[str, Handler], subject: str = "", rerun_app: bool = False) -> None:
    """Mount the listener `name`, which calls `handlers[action]` once per event, in order.

    Inside a fragment an event reruns only that fragment, unless `rerun_app`. `subject` identifies what the
    actions edit, if anything.
    """
    key = f"actions-{name}"
    acknowledged = state.Draft(key, 0)

    def dispatch_events() -> None:
        for event in state.get_widget_value(key, {}).get("events") or ():
            if event["id"] > acknowledged.get() and event["action"] in handlers:
                handlers[event["action"]](event["value"], event["subject"])
                acknowledged.set(event["id"])
        if rerun_app:
            st.rerun()

    # The registry belongs to the Streamlit runtime, which may not exist when this module is imported.
    mount_listener = component("actions", js=_SCRIPT, isolate_styles=False)
    data = {"actions": list(handlers), "subject": subject, "acknowledged": acknowledged.get()}
    mount_listener(key=key, data=data, on_events_change=dispatch_events)
