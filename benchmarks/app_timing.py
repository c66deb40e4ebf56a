"""The app's response times in Chromium, against a minimal Streamlit app. All times are in milliseconds."""

import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser, Page

from benchmarks import app_selectors as selectors
from benchmarks.browser import launch_chromium, serve_app, wait_until_idle
from benchmarks.measurement import Row, read_peak_megabytes
from benchmarks.paint_timing import measure_click, measure_download, measure_text_entry
from benchmarks.workloads import Workload, get_prediction_path

LAUNCH_COUNT, CLICK_COUNT, PAGE_CYCLE_COUNT = 3, 5, 3
PRELOAD_MILLISECONDS = 10_000
"""Covers the imports that follow the first page, which would compete with the timed clicks."""
LAUNCH, FIRST_MODELS_VISIT = "Launch to a painted Overview", "First visit to Models"
_SMALL_APP_OPTIONS = ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false", "--server.fileWatcherType=none"]


class _Session(NamedTuple):
    page: Page
    server_pid: int
    launch_time: float


def measure_first_use() -> Iterator[Row]:
    """Time the app with its default data set and models. Every launch has an empty cache."""
    small_launch_times, launch_times = [], []
    with launch_chromium() as browser:
        for launch_index in range(LAUNCH_COUNT):  # The two apps alternate, so that drift affects both.
            is_last = launch_index == LAUNCH_COUNT - 1
            script = str(Path(__file__).with_name("small_app.py"))
            with _open_app(browser, selectors.SMALL_APP_CHART, _SMALL_APP_OPTIONS, script=script) as session:
                small_launch_times.append(session.launch_time)
                if is_last:
                    button = selectors.locate_button(session.page, "Again")
                    rerun_time = median(
                        measure_click(button, selectors.SMALL_APP_CHART) for _ in range(2 * CLICK_COUNT)
                    )
            with (
                tempfile.TemporaryDirectory() as home,
                _open_app(browser, selectors.OVERVIEW_CHART, environment={"SPANSCOPE_HOME": home}) as session,
            ):
                launch_times.append(session.launch_time)
                if is_last:
                    times = {LAUNCH: median(launch_times)} | _measure_browsing(session.page, PAGE_CYCLE_COUNT)
    for name, milliseconds in times.items():
        is_launch = name in (LAUNCH, FIRST_MODELS_VISIT)
        baseline = median(small_launch_times) if is_launch else rerun_time
        yield {
            "What": name,
            "ms": round(milliseconds),
            "Small app": "launch" if is_launch else "rerun",
            "Small app, ms": round(baseline),
            "Ratio": f"{milliseconds / baseline:.1f}",
        }


def measure_analyses() -> Iterator[Row]:
    """Time the first visit to each view that runs no model, on dev with four models and an empty cache."""
    models = [*map(get_prediction_path, ("bert", "nlnet")), "bidaf", "bidaf-plus"]
    with (
        launch_chromium() as browser,
        tempfile.TemporaryDirectory() as home,
        _open_app(
            browser, selectors.OVERVIEW_CHART, [f"--model={model}" for model in models], {"SPANSCOPE_HOME": home}
        ) as (page, _, launch_time),
    ):
        yield {"View": LAUNCH, "ms": round(launch_time)}
        page.wait_for_timeout(PRELOAD_MILLISECONDS)
        milliseconds = measure_click(page.get_by_text("pairs, with Holm"), selectors.PAIR_MATRIX)
        yield {"View": "Overview, all pairs", "ms": round(milliseconds)}
        for title in ("Compare", "Errors", "Abstention"):
            yield {"View": title, "ms": round(_measure_page_change(page, title))}
            for tab_name in page.get_by_role("tab").all_inner_texts()[1:]:
                milliseconds = measure_click(page.get_by_role("tab", name=tab_name, exact=True), selectors.OPEN_TAB)
                yield {"View": f"{title}, {tab_name}", "ms": round(milliseconds)}


def measure_workloads(workloads: Mapping[str, Workload]) -> Iterator[Row]:
    """Time the app on `workloads` with a filled cache. Peak memory is the server's, after every other row."""
    columns = {}
    with launch_chromium() as browser:
        for name, workload in workloads.items():
            workload.open_study()
            arguments = ["--data", workload.data, *(f"--model={model}" for model in workload.models)]
            with _open_app(browser, selectors.OVERVIEW_CHART, arguments) as (page, server_pid, launch_time):
                values = {LAUNCH: launch_time} | _measure_browsing(page, page_cycle_count=1)
                values["Peak memory before the report, in MB"] = read_peak_megabytes(server_pid)
                values["The report"] = measure_download(selectors.locate_button(page, "Report"))
                values["Peak memory after the report, in MB"] = read_peak_megabytes(server_pid)
                columns[name] = values
    for row_name in values:
        yield {"In ms": row_name, **{name: round(column[row_name]) for name, column in columns.items()}}


@contextmanager
def _open_app(
    browser: Browser,
    condition: str,
    arguments: Sequence[str] = (),
    environment: Mapping[str, str] | None = None,
    script: str = "",
) -> Iterator[_Session]:
    """Start a server, and open it with an empty browser cache. The launch ends when `condition` holds."""
    start_time = time.perf_counter()
    with (
        serve_app(arguments, environment, script) as server,
        browser.new_context(viewport={"width": 1440, "height": 900}) as context,
    ):
        page = context.new_page()
        page.goto(server.address)
        page.wait_for_function(condition, timeout=180_000)
        launch_time = 1000 * (time.perf_counter() - start_time)
        wait_until_idle(page)
        yield _Session(page, server.pid, launch_time)


def _measure_browsing(page: Page, page_cycle_count: int) -> dict[str, float]:
    """Time the most frequent interactions, starting and ending on Overview. Repeated ones are medians."""
    filter_times = []
    for _ in range(CLICK_COUNT):
        filter_times.append(measure_click(selectors.locate_bucket_label(page), selectors.OVERVIEW_CHART))
        measure_click(selectors.locate_filter_chip(page), selectors.OVERVIEW_CHART)
    times = {"A filter": median(filter_times), "The first heatmap": _measure_page_change(page, "Examples")}
    next_button = selectors.locate_button(page, "Next")
    times["The next example, with its heatmap"] = median(
        measure_click(next_button, selectors.HEATMAP) for _ in range(CLICK_COUNT)
    )
    times[FIRST_MODELS_VISIT] = _measure_page_change(page, "Models")
    _measure_page_change(page, "Overview")
    cycles = [{title: _measure_page_change(page, title) for title in selectors.PAGES} for _ in range(page_cycle_count)]
    page_times = {f"To {title}": median(cycle[title] for cycle in cycles) for title in selectors.PAGES}
    times |= {"A page change, median of all pages": median(page_times.values()), **page_times}
    _measure_page_change(page, "Examples")
    times["A text search"] = measure_text_entry(selectors.locate_search_field(page), "river", selectors.QUESTION_COUNT)
    _measure_page_change(page, "Overview")
    return times


def _measure_page_change(page: Page, title: str) -> float:
    return measure_click(selectors.locate_page_link(page, title), selectors.PAGES[title])
