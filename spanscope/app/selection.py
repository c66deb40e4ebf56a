"""Resolves the names in a view against the catalog and the launch options."""

from dataclasses import dataclass
from typing import get_args

from analysis.results.coverage import MissingPolicy
from qa_data.metrics import SCORER_NAMES
from spanscope.app import catalog, state
from spanscope.app.launch_options import LAUNCH_OPTIONS
from spanscope.app.source_store import Source
from spanscope.app.view_state import ViewState

AUTOMATIC_SCORER = "Automatic"
SQUAD_ERROR = state.Draft("SQuAD error", "")
"""Why SQuAD could not be loaded. While it is set, SQuAD's splits are not offered."""


@dataclass(frozen=True)
class Selection:
    data_sources: dict[str, Source]
    model_sources: dict[str, Source]
    data_name: str
    model_names: list[str]
    scorer: str | None
    missing: MissingPolicy
    unknown_names: list[str]
    """The data set and models that the view names and the catalog lacks."""

    @property
    def data_source(self) -> Source:
        return self.data_sources[self.data_name]


def resolve_selection(view: ViewState) -> Selection:
    data_sources, model_sources = catalog.list_entries("data"), catalog.list_entries("models")
    model_names = catalog.list_defaults("models") if view.model is None else view.model
    unknown_names = [name for name in model_names if name not in model_sources]
    if view.data and view.data not in data_sources:
        unknown_names.append(view.data)
    if SQUAD_ERROR.get():
        data_sources = {name: source for name, source in data_sources.items() if source.spec not in catalog.SQUAD_NAMES}
    scorer = state.resolve_option(view.scorer, [AUTOMATIC_SCORER, *SCORER_NAMES], LAUNCH_OPTIONS.scorer)
    return Selection(
        data_sources,
        model_sources,
        state.resolve_option(view.data, data_sources, catalog.list_defaults("data")[0]),
        [name for name in model_names if name in model_sources],
        None if scorer == AUTOMATIC_SCORER else scorer,
        state.resolve_option(view.missing, get_args(MissingPolicy), LAUNCH_OPTIONS.missing),
        unknown_names,
    )
