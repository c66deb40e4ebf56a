"""Each function runs one analysis, and returns the app's chart of it."""

import json
from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING

import pandas as pd

import analysis
from analysis.explanation.attention import select_layer_and_head
from analysis.explanation.attribution import AnswerAttribution
from analysis.results import attributes
from analysis.results.coverage import normalize_results
from analysis.results.thresholds import get_applied_thresholds
from analysis.selection.groups import Edges
from analysis.statistics.abstention import list_models_with_scores
from qa_data import InputError
from qa_data.text.messages import format_field_names
from qa_models.interface import AttentionMap, Explanation
from spanscope.presentation.attribution_text import TOP_WORD_COUNT
from spanscope.presentation.charts import abstention_curves, bars, grid
from spanscope.presentation.charts.attribution import build_attribution_chart
from spanscope.presentation.charts.base import Chart, Colors, assign_colors
from spanscope.presentation.charts.heatmap import build_heatmap

if TYPE_CHECKING:
    import altair as alt
    from plotly.graph_objects import Figure

MAX_GROUP_COUNT = 200
CURVE_WIDTH, PADDING = 640, 12  # Pixels.


def plot_breakdown(
    results: pd.DataFrame, by: str | Sequence[str], *, split: bool = False, edges: Edges | None = None
) -> alt.LayerChart:
    """Plot the scores by one attribute as bars, or one model's F1 by two attributes as a grid.

    `split` separates answerable and unanswerable questions. `edges` is as in `analysis.breakdown`.
    """
    colors = _assign_model_colors(results)
    names = [attributes.resolve_attribute(results, name) for name in ([by] if isinstance(by, str) else by)]
    if len(names) not in (1, 2) or (split and len(names) == 2):
        raise InputError(f"`by` has {len(names)} attributes. Give one, or two without `split`.")
    split = split and names != ["answerable"]
    breakdown = analysis.breakdown(results, [*names, "answerable"] if split else names, edges)
    _check_group_counts(breakdown, names)
    if len(names) == 1:
        return _convert_chart(bars.build_score_bars(breakdown, names[0], colors, split))
    model, *other_models = breakdown["model"].unique()
    if other_models:
        raise InputError(f"A grid shows one model. Select it, as in results[results['model'] == {model!r}].")
    titles = [attributes.get_attribute(name).label for name in names]
    return _convert_chart(grid.build_score_grid(breakdown, names, titles, colors[model]))


def plot_comparison(
    results: pd.DataFrame, a: str, b: str, by: str = "answerable", *, edges: Edges | None = None
) -> alt.LayerChart:
    """Plot the paired difference of the models `a` minus `b` in each group of the attribute `by`."""
    colors, by = _assign_model_colors(results), attributes.resolve_attribute(results, by)
    comparison = analysis.compare(results, a, b, by, edges)
    _check_group_counts(comparison, [by])
    return _convert_chart(bars.build_difference_bars(comparison, by, a, b, colors))


def plot_error_kinds(results: pd.DataFrame) -> alt.LayerChart:
    """Plot the F1 points that each model loses to each error kind."""
    colors = _assign_model_colors(results)
    return _convert_chart(bars.build_points_lost_bars(analysis.points_lost(results), colors))


def plot_kind_moves(results: pd.DataFrame, a: str, b: str) -> alt.LayerChart:
    """Plot the question count of each pair of error kinds of the models `a` and `b`."""
    _check_results(results)
    return _convert_chart(grid.build_kind_transition_grid(analysis.kind_moves(results, a, b), a, b))


def plot_threshold_sweep(results: pd.DataFrame, model: str) -> alt.LayerChart:
    """Plot the scores of `model` against its no-answer threshold, with a rule at the applied one."""
    _check_results(results)
    sweep = analysis.threshold_sweep(results, model, abstention_curves.CURVE_POINT_COUNT)
    chart = abstention_curves.build_threshold_curves(sweep, get_applied_thresholds(results)[model])
    return _convert_chart(chart, width=CURVE_WIDTH)


def plot_reliability(results: pd.DataFrame) -> alt.LayerChart:
    """Plot the fraction of unanswerable questions against the no-answer probability, for the models that give one."""
    colors = _assign_model_colors(results)
    bins = pd.concat([analysis.reliability(results, name) for name in _list_scored_models(results)], ignore_index=True)
    return _convert_chart(abstention_curves.build_reliability_curves(bins, colors), width=CURVE_WIDTH)


def plot_risk_coverage(results: pd.DataFrame) -> alt.LayerChart:
    """Plot the error on answered questions against the fraction answered, for the models with no-answer scores."""
    colors, point_count = _assign_model_colors(results), abstention_curves.CURVE_POINT_COUNT
    sweeps = [analysis.threshold_sweep(results, name, point_count) for name in _list_scored_models(results)]
    chart = abstention_curves.build_risk_curves(pd.concat(sweeps, ignore_index=True), colors)
    return _convert_chart(chart, width=CURVE_WIDTH)


def plot_attention(
    explanation: Explanation, name: str | None = None, *, layer: int | None = None, head: int | None = None
) -> Figure:
    """Plot the attention map `name` (default: the first), with the most probable start token in view.

    `layer` and `head` are indices from 0. None averages over that dimension.
    """
    from plotly.graph_objects import Figure

    attention = _select_map(explanation, name)
    counts = attention.weights.shape[:-2] or (0, 0)
    for label, index, count in zip(("layer", "head"), (layer, head), counts, strict=True):
        if index is not None and not (isinstance(index, Integral) and 0 <= index < count):
            advice = f"Give an index from 0 to {count - 1}." if count else f"It has no {label}s, so omit `{label}`."
            raise InputError(f"The map '{attention.name}' has no {label} {index!r}. {advice}")
    pairs = zip(explanation.start_probabilities, explanation.passage, strict=False)  # Empty for a generative model.
    starts = [(probability, token.start) for probability, token in pairs if token.start is not None]
    span = (start := max(starts)[1], start + 1) if starts else None
    return Figure(build_heatmap(explanation, select_layer_and_head(attention, layer, head), span))


def plot_attribution(attribution: AnswerAttribution, word_count: int = TOP_WORD_COUNT) -> Figure:
    """Plot the `word_count` words that count most for or against the answer or abstention in `attribution`."""
    from plotly.graph_objects import Figure

    _check_type(attribution, AnswerAttribution, "the result of analysis.compute_attribution")
    outcome = "abstaining" if attribution.abstains else "the answer"
    return Figure(build_attribution_chart(attribution.select_top_words(word_count), outcome))


def _check_type(value: object, expected_type: type, description: str) -> None:
    if not isinstance(value, expected_type):
        raise InputError(f"The first argument has the type {type(value).__name__}. Give {description}.")


def _check_results(results: pd.DataFrame) -> None:
    _check_type(results, pd.DataFrame, "a results frame, such as study.results()")
    if results.empty:
        raise InputError("The results frame has no rows, so there is nothing to plot.")


def _assign_model_colors(results: pd.DataFrame) -> Colors:
    """A model keeps its color in every subset of the rows of `results`."""
    _check_results(results)
    return assign_colors(normalize_results(results)["model"].cat.categories)


def _check_group_counts(frame: pd.DataFrame, names: Sequence[str]) -> None:
    for name in names:
        if (group_count := frame[name].nunique()) > MAX_GROUP_COUNT:
            raise InputError(
                f"'{name}' has {group_count:,} groups, and a chart's limit is {MAX_GROUP_COUNT}. Filter the results."
            )


def _list_scored_models(results: pd.DataFrame) -> list[str]:
    if not (models := list_models_with_scores(results)):
        raise InputError("No model in the results has no-answer scores, so there is no curve.")
    return models


def _select_map(explanation: Explanation, name: str | None) -> AttentionMap:
    _check_type(explanation, Explanation, "the result of model.explain(example)")
    for attention in explanation.maps:
        if name in (None, attention.name):
            return attention
    names = format_field_names(attention.name for attention in explanation.maps)
    raise InputError(f"The explanation has no attention map{f' {name!r}' if name else ''}. It has {names}.")


def _convert_chart(chart: Chart, **properties: object) -> alt.LayerChart:
    """Return `chart` with its data, on the white background of its image downloads, which suits any theme."""
    import altair as alt

    spec = json.loads(chart.to_standalone_json()) | {"padding": PADDING, **properties}
    data = spec.pop("data")  # `from_dict` would match every row against the schema, which takes up to a second.
    altair_chart = alt.LayerChart.from_dict(spec, validate=False)
    altair_chart.data = data
    return altair_chart
