"""The sidebar's controls for the data set, the models and the options. They only change the view."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis.results.thresholds import TUNED
from analysis.statistics.abstention import list_models_with_scores
from qa_data.metrics import SCORER_NAMES
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.selection import AUTOMATIC_SCORER, Selection
from spanscope.app.widgets import sources
from spanscope.app.widgets.running import SUGGESTED_SAMPLE_SIZE

SAMPLE_SIZES = (200, SUGGESTED_SAMPLE_SIZE, 2000)
POLICY_LABELS = {
    "shared": "Score the shared questions",
    "skip": "Score each model's own",
    "wrong": "Count them as wrong",
}


def render_selection(selection: Selection) -> DeltaGenerator | None:
    """Return the Options menu if it is open, for the controls that need the results."""
    st.selectbox(
        "Data set",
        selection.data_sources,
        **state.bind_widget("data", selection.data_name, lambda name: state.update_view(data=name, id=None)),
    )
    st.multiselect(
        "Models",
        selection.model_sources,
        select_all=False,
        **state.bind_widget("model", selection.model_names, lambda names: state.update_view(model=names)),
    )
    with st.container(horizontal=True):
        sources.render_add_button(selection)
        menu = st.popover("Options", icon=":material/settings:", type="tertiary", key="options", on_change="rerun")
    if not menu.open:
        return None
    with menu:
        _render_options(selection)
    return menu


def render_threshold_menu(context: PageContext) -> None:
    """Render a menu of the models that take their cross-validated threshold, if any model can."""
    names = list_models_with_scores(context.unfiltered_results) if context.study.data.has_gold else []
    if not names:
        return
    tuned_names = [name for name in names if context.threshold_overrides.get(name) == TUNED]

    def set_tuned_models(selected_names: list[str]) -> None:
        changed_names = [name for name in names if (name in selected_names) != (name in tuned_names)]
        context.set_thresholds({name: TUNED if name in selected_names else None for name in changed_names})

    st.multiselect(
        "Cross-validated thresholds",
        names,
        placeholder="Each model's own",
        help="Scores each fifth of the passages at the threshold with the best F1 on the rest.",
        **state.bind_widget("tuned models", tuned_names, set_tuned_models),
    )


def render_missing_policy(selection: Selection) -> None:
    st.radio(
        "Missing predictions",
        POLICY_LABELS,
        format_func=POLICY_LABELS.__getitem__,
        help="Some questions have no prediction. Scores are comparable on the questions that all selected models "
        "have, or when a missing prediction scores 0.",
        **state.bind_parameter("missing", POLICY_LABELS, selection.missing),
    )


def _render_options(selection: Selection) -> None:
    sample_size = state.get_view().sample or 0
    st.selectbox(
        "Questions",
        sorted({0, *SAMPLE_SIZES, sample_size}),
        format_func=lambda size: f"Sample of {size}" if size else "All",
        help="A seeded sample, for a first look at a slow model.",
        **state.bind_widget("sample", sample_size, lambda size: state.update_view(sample=size or None)),
    )
    st.checkbox(
        "One question per passage",
        help="Covers every passage with the fewest questions, for a model that charges for each.",
        **state.bind_parameter("one_per_passage"),
    )
    if sample_size or state.get_view().one_per_passage:
        st.number_input("Sample seed", 0, **state.bind_parameter("sample_seed"))
    st.number_input(
        "Longest answer, in tokens", 1, 800, None, placeholder="Each model's default", **state.bind_parameter("longest")
    )
    scorers = [AUTOMATIC_SCORER, *SCORER_NAMES]
    st.selectbox(
        "Scorer",
        scorers,
        help="A benchmark's normalization and units. Automatic selects them by each question's script.",
        **state.bind_parameter("scorer", scorers, selection.scorer),
    )
