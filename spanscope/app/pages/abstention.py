"""The Abstention page: scores against the no-answer threshold, calibration, and models at equal abstention rates."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd
import streamlit as st

import analysis
from analysis.results.metrics import get_text_metrics
from analysis.results.thresholds import TUNED, get_applied_thresholds
from analysis.statistics import abstention
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import choices, coverage, figures
from spanscope.app.widgets.feedback import catch_input_errors, render_message
from spanscope.app.widgets.scoreboard import render_scoreboard
from spanscope.presentation import display
from spanscope.presentation.charts import abstention_curves
from spanscope.presentation.downloads import build_table_downloads

THRESHOLD_STEP = 0.01


def render_page(context: PageContext) -> None:
    choices.require_scores(context)
    models = abstention.list_models_with_scores(context.results)
    omitted_models = [name for name in context.models if name not in models]
    if filtered_models := [name for name in omitted_models if context.get_rows(name).empty]:
        render_message(f"No question passes the filters for {', '.join(filtered_models)}.", "info")
    if unscored_models := [name for name in omitted_models if name not in filtered_models]:
        render_message(_describe_missing_scores(context, unscored_models), "info")
    if not models:
        return
    best_thresholds = _get_best_thresholds(context)
    _render_threshold_card(context, models, best_thresholds)
    blank_counts = zip(best_thresholds["model"], best_thresholds["cannot_be_forced"], strict=True)
    coverage.render_caveats(
        context,
        *(
            f"{name} left {count:,} answerable questions blank, and cannot be forced there."
            for name, count in blank_counts
            if count
        ),
    )
    renderers = {
        "Best threshold": _render_best_threshold_card,
        "Reliability and risk": _render_calibration_cards,
        "Same abstention rate": _render_equal_rate_card,
    }
    figures.render_tabs("view_of_abstention", renderers, context, models)


def _describe_missing_scores(context: PageContext, models: list[str]) -> str:
    is_generative = [context.study.runs[name].model.info.is_generative for name in models]
    sentences = [f"There is no curve for {', '.join(models)}: without no-answer scores there is no threshold to move."]
    if any(is_generative):
        sentences.append(
            "A generative model gives no probabilities: it abstains by saying so, which its prompt controls."
        )
    if not all(is_generative):
        sentences.append("A predictions file gets its scores from a null_odds.json beside it.")
    return " ".join(sentences)


def _get_best_thresholds(context: PageContext) -> pd.DataFrame:
    return context.memoize("best thresholds", lambda: analysis.best_thresholds(context.results))


def _get_sweep(context: PageContext, model: str) -> pd.DataFrame:
    return context.memoize(
        ("threshold sweep", model),
        lambda: analysis.threshold_sweep(context.results, model, abstention_curves.CURVE_POINT_COUNT),
    )


def _render_threshold_card(context: PageContext, models: list[str], best_thresholds: pd.DataFrame) -> None:
    with figures.render_card("Scores against the no-answer threshold", key="threshold-curve") as toolbar:
        with toolbar:
            model = choices.select_model(models, label_visibility="collapsed")
        sweep, threshold = _get_sweep(context, model), get_applied_thresholds(context.results)[model]
        # The range is independent of the threshold, because a slider whose range changes loses the focus.
        low = math.floor(sweep["threshold"].min() / THRESHOLD_STEP - 1) * THRESHOLD_STEP
        high = math.ceil(sweep["threshold"].max() / THRESHOLD_STEP + 1) * THRESHOLD_STEP
        low, high = round(low, 2), round(high, 2)
        position = high if threshold is None else min(max(threshold, low), high)

        chart = context.memoize(
            ("threshold curves", model), lambda: abstention_curves.build_threshold_curves(sweep, position)
        )
        with toolbar:
            figures.render_downloads("thresholds", lambda: build_table_downloads("thresholds", sweep), chart)
        figures.render_chart("threshold sweep", chart)

        set_threshold = partial(context.set_threshold, model)
        rounded_threshold = None if threshold is None else float(f"{threshold:.5g}")  # The input fits five digits.
        values = {"threshold-slider": position, "threshold-input": rounded_threshold}
        best_threshold = float(best_thresholds.set_index("model")["best_f1_thresh"][model])
        with st.container(horizontal=True, vertical_alignment="center"):
            st.slider(
                "Threshold",
                low,
                high,
                step=THRESHOLD_STEP,
                **_bind_threshold("threshold-slider", values, set_threshold),
            )
            st.number_input(
                "Threshold value",
                value=None,
                step=THRESHOLD_STEP,
                format="%g",
                placeholder="None",
                label_visibility="collapsed",
                width=160,
                **_bind_threshold("threshold-input", values, set_threshold),
            )
            st.button("Best F1 here", on_click=set_threshold, args=(best_threshold,))
            st.button(
                "Cross-validated",
                help="Scores each fifth of the passages at the best threshold of the rest.",
                disabled=context.threshold_overrides.get(model) == TUNED,
                on_click=set_threshold,
                args=(TUNED,),
            )
            st.button("Reset", disabled=model not in context.threshold_overrides, on_click=set_threshold, args=(None,))
        scoreboard = context.memoize("scoreboard", lambda: analysis.scoreboard(context.results))
        render_scoreboard(scoreboard[scoreboard["model"] == model], context.colors)
        render_message(
            "The vertical line marks the threshold. Moving it rescores every page, without running the model."
        )


def _bind_threshold(
    key: str, values: Mapping[str, float | None], set_threshold: Callable[[float | None], None]
) -> state.WidgetBinding:
    """Bind the widget `key`. `values` maps the key of each threshold widget to the value that it displays.

    During repeated key presses the browser reports an outdated value for the other widget, which Streamlit treats as
    an edit. If both widgets change in one rerun, only the one that was edited last counts.
    """
    last_edited_key = state.Draft("last edited threshold widget", next(iter(values)))

    def handle_change(threshold: float | None) -> None:
        have_all_changed = all(state.get_widget_value(other_key) != value for other_key, value in values.items())
        if key == last_edited_key.get() or not have_all_changed:
            last_edited_key.set(key)
            set_threshold(threshold)

    return state.bind_widget(key, values[key], handle_change)


def _render_best_threshold_card(context: PageContext, _models: list[str]) -> None:
    best_thresholds = _get_best_thresholds(context)
    display_table = pd.DataFrame(
        {
            "Model": best_thresholds["model"],
            "Questions": display.format_counts(best_thresholds),
            "Best threshold": best_thresholds["best_f1_thresh"].map("{:.2f}".format),
            "F1 there (tuned on these)": display.format_with_interval(best_thresholds, "best_f1"),
            "Cross-validated F1": display.format_with_interval(best_thresholds, "cross_validated_f1"),
            "Answerable F1 if forced": display.format_with_interval(best_thresholds, "forced_f1"),
        }
    )
    with figures.render_card("The best threshold") as toolbar:
        with toolbar:
            figures.render_downloads(
                "best-thresholds", lambda: build_table_downloads("best-thresholds", display_table, best_thresholds)
            )
        figures.render_static_table(
            display_table,
            "Report the cross-validated score: each fifth of the passages is scored at the threshold chosen on "
            "the rest. Forced to answer, a model shows how well it reads, apart from when it abstains.",
        )


def _render_calibration_cards(context: PageContext, models: list[str]) -> None:
    left, right = st.columns(2)
    with left:
        _render_reliability_card(context, models)
    with right:
        _render_risk_card(context, models)


def _render_reliability_card(context: PageContext, models: list[str]) -> None:
    bins_by_model = context.memoize(
        "reliability", lambda: {name: analysis.reliability(context.results, name) for name in models}
    )
    bins = pd.concat(bins_by_model.values(), ignore_index=True)
    chart = abstention_curves.build_reliability_curves(bins, context.colors)
    calibration_errors = ", ".join(
        f"{display.format_number(analysis.calibration_error(model_bins))} for {name}"
        for name, model_bins in bins_by_model.items()
    )
    with figures.render_card("Reliability", fill=True) as toolbar:
        with toolbar:
            figures.render_downloads("reliability", lambda: build_table_downloads("reliability", bins), chart)
        figures.render_chart("reliability", chart, figures.build_drilldown_callback(bins))
        render_message(
            "Calibrated probabilities lie on the diagonal. "
            f"Expected calibration error, in points: {calibration_errors}."
        )


def _render_risk_card(context: PageContext, models: list[str]) -> None:
    sweeps = pd.concat([_get_sweep(context, name) for name in models], ignore_index=True)
    sweeps = sweeps[["model", "threshold", "coverage", "risk"]]
    chart = abstention_curves.build_risk_curves(sweeps, context.colors)
    with figures.render_card("Risk against coverage", fill=True) as toolbar:
        with toolbar:
            figures.render_downloads("risk-coverage", lambda: build_table_downloads("risk-coverage", sweeps), chart)
        figures.render_chart("risk", chart)
        render_message("The lower curve makes fewer errors for the same number of answers.")


def _render_equal_rate_card(context: PageContext, models: list[str]) -> None:
    with figures.render_card("At the same abstention rate") as toolbar, catch_input_errors():
        if len(context.models) < 2:
            render_message(
                "Choose a second model in the sidebar, to see whether one reads better or only abstains more."
            )
            return
        # A model without no-answer scores cannot change its rate, so that rate is the default.
        fixed_rate_models = [name for name in context.models if name not in models and len(context.get_rows(name))]
        default_rate = round(100 * float(context.get_rows([*fixed_rate_models, *models][0])["abstained"].mean()), 1)
        rate = st.slider(
            "Abstain on this share of the questions (%)",
            0.0,
            100.0,
            step=0.1,
            format="%.1f",
            **state.bind_parameter("rate", default=default_rate),
        )
        display_table, sentences = context.memoize(
            ("equal rate", rate), lambda: _compare_at_rate(context, models[0], rate)
        )
        with toolbar:
            figures.render_downloads("same-rate", lambda: build_table_downloads("same-abstention-rate", display_table))
        figures.render_static_table(display_table, *sentences)


def _compare_at_rate(context: PageContext, reference_model: str, rate: float) -> tuple[pd.DataFrame, list[str]]:
    """Return the scores at the abstention percentage `rate`, and a comparison of `reference_model` with each other."""
    results = analysis.at_abstention_rate(context.results, rate)
    omitted_columns = ["AvNA", *(f"HasAns_{name}" for name in get_text_metrics() if name != "f1")]
    display_table = display.format_score_table(analysis.scoreboard(results).drop(columns=omitted_columns))
    has_prediction = results["scored"] & ~results["missing"]
    rates = results["abstained"][has_prediction].groupby(results["model"], observed=False).mean()
    display_table.insert(1, "Abstains on", [f"{display.format_number(100 * fraction)}%" for fraction in rates])
    sentences = []
    for other in (name for name in context.models if name != reference_model):
        overall = analysis.compare(results, reference_model, other)
        [difference] = display.format_with_interval(overall, "f1_difference", signed=True)
        comparison = display.format_comparison(overall, reference_model, other)
        sentences.append(f"{comparison} {reference_model} minus {other}: {difference}.")
    return display_table, sentences
