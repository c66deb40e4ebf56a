"""Builds the report: one self-contained HTML file that opens offline."""

import base64
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup

import analysis
from analysis import Study
from analysis.export.cells import Table
from analysis.export.frame_tables import tabulate_frame
from analysis.export.result_tables import tabulate_ranking
from analysis.export.sample_sheet import SampleSettings
from analysis.export.score_tables import BEST_NOTE
from analysis.labels.tables import build_corrected_score_table
from analysis.results import attributes
from analysis.results.run_groups import select_first_runs
from analysis.results.study import require_gold
from analysis.results.thresholds import get_applied_thresholds
from analysis.robustness.adversarial import compare_adversarial_copies, tabulate_adversarial_copies
from analysis.selection import filters, groups
from analysis.statistics.causes import build_cause_table
from qa_data import InputError
from spanscope.presentation import display, example_markup, markup
from spanscope.presentation.charts import bars, grid
from spanscope.presentation.charts.base import Chart, Colors, assign_colors
from spanscope.presentation.downloads import (
    Download,
    build_chart_downloads,
    build_sample_downloads,
    build_table_downloads,
)
from spanscope.presentation.markup import render_element

ERRORS_PER_MODEL = 10
MAX_CHART_GROUPS = 40
MAX_GRID_COLUMNS = 12
DEFAULT_CROSSED_ATTRIBUTES = ("context_length", "question_length")
_TEXT_COLUMNS = ["id", "question", "context", "gold_answers", "best_answer", "reply", "tags", "note"]
"""No statistic reads these. Dropping them first keeps row selections from copying their text."""


def build_report(
    study: Study,
    results: pd.DataFrame,
    where: Sequence[str] = (),
    colors: Colors | None = None,
    *,
    edges: groups.Edges | None = None,
    split: Mapping[str, bool] | None = None,
    crossed: Sequence[str] = DEFAULT_CROSSED_ATTRIBUTES,
) -> bytes:
    """Return the report on `results`, which are those of `study` after the filters in `where`.

    Args:
        colors: The color of each model.
        edges: The bucket edges of numeric attributes. The default is near the quantiles of `results`.
        split: Whether an attribute's breakdown is split by answerability. By default, numeric ones are. An attribute
            that is named here gets a breakdown in addition to the default ones.
        crossed: The two attributes of each model's grid.
    """
    require_gold(results)
    if not results["scored"].any():
        raise InputError("The results have no scored question, so there is nothing to report.")
    title = f"Spanscope report: {', '.join(study.runs)} on {study.data.name}"
    colors = colors or assign_colors(study.runs)
    scores = results.drop(columns=_TEXT_COLUMNS, errors="ignore")
    scoreboard = analysis.scoreboard(scores)
    scored_models = list(scoreboard.loc[scoreboard["total"] > 0, "model"])
    body = [
        render_element("h1", title),
        _render_notices(study, results, where),
        render_element("h2", "Scoreboard"),
        *_render_table("scoreboard", display.format_score_table(scoreboard), scoreboard),
        *_render_corrected_scores(study, results),
        *_render_adversarial_copies(study, results),
        *_render_ranking(scores, scored_models),
        *_render_breakdowns(scores, colors, edges or {}, split or {}),
        *_render_crossed_grids(scores, crossed, colors, edges or {}),
        *_render_comparisons(scores, scored_models, colors),
        *_render_error_kinds(scores, colors),
        *_render_weakest_slices(scores, scored_models),
        *_render_sampled_errors(study, results, where, colors),
    ]
    return markup.render_document(title, body).encode()


def _render_notices(study: Study, results: pd.DataFrame, where: Sequence[str]) -> Markup:
    return markup.render_note(
        *(f"Filter: {filters.describe_filter(results, filter_text)}." for filter_text in where),
        f"Metric: {study.data.metric_name}. Brackets hold 95% intervals, which allow for shared passages.",
        *(
            f"{name} abstains above a no-answer score of {threshold:.2f}."
            for name, threshold in get_applied_thresholds(results).items()
            if threshold is not None
        ),
        *(
            f"{name} generates text without span probabilities, so its answers have no confidence or runners-up."
            for name, run in study.runs.items()
            if run.model.info.is_generative
        ),
        *study.notices(missing=results["missing_policy"].iloc[0]),
        *study.list_tuning_notices(results),
    )


def _render_corrected_scores(study: Study, results: pd.DataFrame) -> Iterator[Markup]:
    scores = analysis.compute_corrected_scores(results, analysis.Labels(study.data))
    if not scores.empty:
        yield from _render_annotated_table("corrected-scores", build_corrected_score_table(scores), scores)


def _render_adversarial_copies(study: Study, results: pd.DataFrame) -> Iterator[Markup]:
    comparison = compare_adversarial_copies(results, study.data)
    if not comparison.empty:
        yield from _render_annotated_table("adversarial-copies", tabulate_adversarial_copies(comparison), comparison)


def _render_ranking(results: pd.DataFrame, models: Sequence[str]) -> Iterator[Markup]:
    if len(models) < 3:
        return
    yield render_element("h2", "Ranking")
    try:
        pairs = analysis.compare_all(results)
        ranking = analysis.rank_models(results, pairs=pairs)
        table = tabulate_ranking(results, ranking)
    except InputError as error:
        yield markup.render_note(str(error))
        return
    yield markup.render_note(*analysis.list_comparison_notices(results))
    yield from _render_annotated_table("ranking", table, ranking)
    pair_markup = _render_annotated_table("all-pairs", tabulate_frame(pairs), pairs)
    yield render_element("details", render_element("summary", "All pairs"), *pair_markup)


def _render_breakdowns(
    results: pd.DataFrame, colors: Colors, edges: groups.Edges, split: Mapping[str, bool]
) -> Iterator[Markup]:
    yield render_element("h2", "Breakdowns")
    split = {attributes.resolve_attribute(results, name): is_split for name, is_split in split.items()}
    has_both_classes = results["answerable"].nunique() == 2
    for name in dict.fromkeys((*attributes.DEFAULT_ATTRIBUTES, "question_type", *split)):
        is_split = name != "answerable" and split.get(name, has_both_classes and groups.is_numeric(results[name]))
        by = [name, "answerable"] if is_split else [name]
        breakdown = analysis.breakdown(results, by, {name: edges[name]} if name in edges else None)
        yield render_element("h3", attributes.get_attribute(name).label)
        if (group_count := breakdown[name].nunique()) <= MAX_CHART_GROUPS:
            yield from _render_chart(name, bars.build_score_bars(breakdown, name, colors, is_split))
        else:
            yield markup.render_note(f"{group_count:,} groups are too many for a chart. The table has them all.")
        yield _render_collapsed_table(name, display.format_score_table(breakdown, by), breakdown)


def _render_crossed_grids(
    results: pd.DataFrame, crossed: Sequence[str], colors: Colors, edges: groups.Edges
) -> Iterator[Markup]:
    by = list(dict.fromkeys(attributes.resolve_attribute(results, name) for name in crossed))
    if len(by) != 2:
        raise InputError(f"`crossed` takes two different attributes, not {crossed!r}.")
    breakdown = analysis.breakdown(results, by, edges)
    titles = [attributes.get_attribute(name).label for name in by]
    yield render_element("h3", " × ".join(titles))
    if breakdown[by[0]].nunique() > MAX_CHART_GROUPS or breakdown[by[1]].nunique() > MAX_GRID_COLUMNS:
        yield markup.render_note("The groups are too many for a chart. The table has them all.")
    else:
        for model, rows in breakdown[breakdown["total"] > 0].groupby("model", observed=True, sort=False):
            yield render_element("p", "F1 of ", markup.render_model_name(str(model), colors[str(model)]))
            yield from _render_chart("crossed", grid.build_score_grid(rows, by, titles, colors[str(model)]))
    yield _render_collapsed_table("crossed", display.format_score_table(breakdown, by), breakdown)


def _render_comparisons(results: pd.DataFrame, models: Sequence[str], colors: Colors) -> Iterator[Markup]:
    """Compare the first of `models` with every other one."""
    for other_model in models[1:]:
        yield render_element("h2", f"Comparison: {models[0]} and {other_model}")
        try:
            yield from _render_comparison(results, models[0], other_model, colors)
        except InputError as error:
            yield markup.render_note(str(error))


def _render_comparison(results: pd.DataFrame, a: str, b: str, colors: Colors) -> Iterator[Markup]:
    overall = analysis.compare(results, a, b)
    yield render_element("p", display.format_comparison(overall, a, b), f" Differences are {a} minus {b}, paired.")
    yield markup.render_note(*analysis.list_comparison_notices(results, [a, b]))
    yield from _render_table("comparison", display.format_difference_table(overall, a, b), overall)
    yield from _render_table("who-is-right", display.format_contingency_table(overall, a, b))
    by_answerability = analysis.compare(results, a, b, "answerable")
    yield from _render_chart("differences", bars.build_difference_bars(by_answerability, "answerable", a, b, colors))
    yield render_element("h3", "How questions move between error kinds")
    yield from _render_chart("kind-moves", grid.build_kind_transition_grid(analysis.kind_moves(results, a, b), a, b))
    yield render_element("h3", "Where the difference departs most from the overall one")
    yield from _render_slices(analysis.find_slices(results, a, b))


def _render_error_kinds(results: pd.DataFrame, colors: Colors) -> Iterator[Markup]:
    yield render_element("h2", "Error kinds")
    points_lost = analysis.points_lost(results)
    yield from _render_chart("error-kinds", bars.build_points_lost_bars(points_lost, colors))
    yield _render_collapsed_table("error-kinds", display.format_points_lost_table(points_lost), points_lost)
    causes = analysis.split_abstention_errors(results)
    if not causes.empty:
        cause_markup = _render_annotated_table("abstention-errors", build_cause_table(causes), causes)
        yield render_element("details", render_element("summary", "Abstention errors by mismatch"), *cause_markup)


def _render_weakest_slices(results: pd.DataFrame, models: Sequence[str]) -> Iterator[Markup]:
    yield render_element("h2", "Weakest slices")
    for model in models:
        yield render_element("h3", model)
        yield from _render_slices(analysis.find_slices(results, model))


def _render_sampled_errors(
    study: Study, results: pd.DataFrame, where: Sequence[str], colors: Colors
) -> Iterator[Markup]:
    settings = SampleSettings(correct=0, wrong=ERRORS_PER_MODEL, seed=0, where=tuple(where))
    sample = settings.draw(results)
    yield render_element("h2", "Sampled errors")
    yield markup.render_note(f"Up to {settings.wrong} for each model, drawn with seed {settings.seed}.")
    yield markup.render_download_links(_encode_downloads(build_sample_downloads(sample, study.data, settings)))
    for row in select_first_runs(sample).to_dict("records"):
        example = study.data[row["row"]]
        yield render_element(
            "article",
            example_markup.render_question(example),
            example_markup.render_answers(example, [row], colors),
            *_render_raw_reply(row),
            example_markup.render_marked_passage(example, [row], colors),
            *(markup.render_note(f"{name.capitalize()}: {row[name]}") for name in ("tags", "note") if row.get(name)),
        )


def _render_raw_reply(row: Mapping[Hashable, Any]) -> Iterator[Markup]:
    """Yield the reply in the results row `row`, unless it is complete and equal to the extracted answer."""
    reply = row.get("reply")
    if isinstance(reply, str) and (row["is_truncated"] or reply.strip() != row["prediction"]):
        yield markup.render_note("Raw reply, cut off at the token limit" if row["is_truncated"] else "Raw reply")
        yield render_element("div", reply, css="ss-reply", dir="auto")


def _render_slices(slices: pd.DataFrame) -> Iterator[Markup]:
    if slices.empty:
        yield markup.render_note(display.NO_SLICES)
    else:
        yield from _render_table("slices", display.format_slice_table(slices), slices)


def _render_table(name: str, display_table: pd.DataFrame, exact_table: pd.DataFrame | None = None) -> Iterator[Markup]:
    """The downloads of the analysis frame `exact_table` have bold scores and significance marks."""
    yield markup.render_table(display_table)
    downloads = build_table_downloads(name, display_table if exact_table is None else exact_table)
    yield markup.render_download_links(_encode_downloads(downloads))


def _render_annotated_table(name: str, table: Table, exact_table: pd.DataFrame) -> Iterator[Markup]:
    if table.title:
        yield render_element("h3", table.title)
    yield markup.render_table(table.frame)
    yield markup.render_note(" ".join(note for note in table.notes if note != BEST_NOTE))
    yield markup.render_download_links(_encode_downloads(build_table_downloads(name, table, exact_table)))


def _render_collapsed_table(name: str, display_table: pd.DataFrame, exact_table: pd.DataFrame) -> Markup:
    summary = render_element("summary", "Table")
    return render_element("details", summary, *_render_table(name, display_table, exact_table))


def _render_chart(name: str, chart: Chart) -> Iterator[Markup]:
    files = _encode_downloads(build_chart_downloads(name, chart))
    _, svg_url = files["SVG"]
    yield render_element("img", src=svg_url, alt=f"Chart: {name}")
    yield markup.render_download_links(files)


def _encode_downloads(downloads: Sequence[Download]) -> dict[str, tuple[str, str]]:
    """Map the label of each of `downloads` to its file name and its content as a data URL."""
    return {
        download.label: (download.name, f"data:{download.mime};base64,{base64.b64encode(download.make()).decode()}")
        for download in downloads
    }
