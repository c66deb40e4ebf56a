"""Times a browser interaction in milliseconds, from the input event to the frame that paints its result.

A `condition` is a JavaScript expression. The result counts as painted once it is truthy and has a new value.
"""

import time
from collections.abc import Callable

from playwright.sync_api import Locator, Page

from benchmarks.browser import SCRIPT_FINISHED, wait_until_idle

TIMEOUT_MILLISECONDS = 60_000
_OBSERVER_SCRIPT = """() => {{
    const initialValue = {condition};
    window.paintTime = new Promise((resolve, reject) => addEventListener('{event_type}', event => {{
        const poll = () => ({condition}) && ({condition}) !== initialValue && {script_finished}
            ? requestAnimationFrame(() => resolve(performance.now() - event.timeStamp)) : requestAnimationFrame(poll);
        poll();
        setTimeout(() => reject(new Error('No result was painted in {timeout} ms.')), {timeout});
    }}, {{ once: true, capture: true }}));
}}"""


def measure_click(target: Locator, condition: str) -> float:
    target.scroll_into_view_if_needed()
    return _measure_paint(target.page, "click", target.click, condition)


def measure_text_entry(field: Locator, text: str, condition: str) -> float:
    field.fill(text)
    return _measure_paint(field.page, "keydown", lambda: field.press("Enter"), condition)


def measure_download(button: Locator) -> float:
    start_time = time.perf_counter()
    with button.page.expect_download(timeout=3 * TIMEOUT_MILLISECONDS) as download_info:
        button.click()
    download_info.value.path()
    milliseconds = 1000 * (time.perf_counter() - start_time)
    wait_until_idle(button.page)
    return milliseconds


def _measure_paint(page: Page, event_type: str, send_input: Callable[[], None], condition: str) -> float:
    page.evaluate(
        _OBSERVER_SCRIPT.format(
            condition=condition, script_finished=SCRIPT_FINISHED, event_type=event_type, timeout=TIMEOUT_MILLISECONDS
        )
    )
    send_input()
    milliseconds = float(page.evaluate("window.paintTime"))
    wait_until_idle(page)
    return milliseconds
