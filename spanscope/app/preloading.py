"""Does work on a background thread before a page needs it: the first page's results, then the first heatmap."""

import threading
import time
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from qa_data import InputError, squad
from qa_models import Explains
from spanscope.app import catalog
from spanscope.app.launch_options import LAUNCH_OPTIONS
from spanscope.app.navigation import PAGES

if TYPE_CHECKING:
    from analysis import Study

PAINT_SECONDS = 1
"""The time that the browser gets to paint the first page, before preloading competes with it for the CPU."""
FIRST_RUN_FINISHED = threading.Event()


class _NotCachedError(Exception):
    """A download or a prediction is needed. The page does those, where the user can follow and stop them."""


def preload_app() -> None:
    """Errors are suppressed, because the page raises them again and can display them."""
    # The page starts with the same import, so it waits on one module lock. Two different import orders can deadlock.
    import_module("spanscope.app.main")
    with suppress(InputError, OSError, _NotCachedError):
        _load_default_study()
    import_module("altair")
    FIRST_RUN_FINISHED.wait()
    time.sleep(PAINT_SECONDS)
    for name in PAGES:
        import_module(f"spanscope.app.pages.{name}")
    with suppress(InputError, OSError, _NotCachedError):
        _build_first_heatmap(_load_default_study())


def _build_first_heatmap(study: Study) -> None:
    """Load torch, the first explainable model's weights and Plotly's validators by using them once."""
    from analysis.explanation.attention import select_layer_and_head
    from spanscope.app.widgets.plotly_chart import serialize_figure
    from spanscope.presentation.charts.heatmap import build_heatmap

    model = next((run.model for run in study.runs.values() if isinstance(run.model, Explains)), None)
    if model and (explanation := model.explain(study.data[0], None)).maps:
        serialize_figure(build_heatmap(explanation, select_layer_and_head(explanation.maps[0]), None))


def _load_default_study() -> Study:
    from spanscope.app import cache

    data_source = catalog.list_entries("data")[catalog.list_defaults("data")[0]]
    if data_source.spec in catalog.SQUAD_NAMES and squad.may_need_download(squad.DEV):
        raise _NotCachedError
    questions = cache.load_question_table(data_source, scorer=LAUNCH_OPTIONS.scorer)
    model_sources = catalog.list_entries("models")
    runs = {
        name: cache.load_model_results(questions, model_sources[name], progress=_abort_prediction)
        for name in catalog.list_defaults("models")
    }
    study = cache.build_study(questions, runs)
    cache.load_results(study)
    return study.value


def _abort_prediction(_fraction: float) -> None:
    raise _NotCachedError
