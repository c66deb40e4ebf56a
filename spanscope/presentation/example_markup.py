"""Markup for one question with its gold and predicted answers, for the app and for reports."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup

from analysis.export.excerpts import expand_and_merge_spans
from analysis.mismatch.alignment import MISMATCHES, Span, align_question
from analysis.results.error_kinds import ABSTAINED, find_answer_span
from analysis.results.question_table import GOLD_SEPARATOR
from qa_data import Example
from qa_data.text.messages import format_count
from qa_models import Prediction
from spanscope.presentation import display, markup, passage_markup
from spanscope.presentation.charts.base import GRAY, Colors
from spanscope.presentation.markup import render_element
from spanscope.presentation.passage_markup import Mark, Shade, highlight_text

MAX_PASSAGE_LENGTH, EXCERPT_MARGIN = 1_800, 500  # Characters.
MAX_RUN_NAMES_LENGTH, MAX_MARKS_PER_SPAN = 40, 3
ANSWER_COLUMNS = ("model", "prediction", "best_answer", "missing", "exact", "f1", "kind")
"""The results columns that `render_answers` reads."""
_OUTCOME_SYMBOLS = {"right": "✓", "partial": "◐", "wrong": "✗", "unknown": "•"}

Row = Mapping[Any, Any]
"""A row of the results frame."""


def get_best_span(example: Example, row: Row) -> tuple[int, int] | None:
    """Return the character range in `example` of the best span in `row`, even if the model abstained."""
    if row["missing"]:
        return None
    return find_answer_span(example, row["best_answer"], None if pd.isna(row["start"]) else int(row["start"]))


def classify_outcome(exact: float, f1: float) -> str:
    if pd.isna(exact):
        return "unknown"
    return "right" if exact else "partial" if f1 else "wrong"


def render_badge(exact: float, f1: float, text: str) -> Markup:
    """Return `text` after the symbol of the outcome that `exact` and `f1` give."""
    outcome = classify_outcome(exact, f1)
    return render_element("span", f"{_OUTCOME_SYMBOLS[outcome]} {text}".strip(), css=f"ss-badge ss-{outcome}")


def render_verdict(exact: float, f1: float, description: str = "") -> Markup:
    """Return a badge with `description`, which defaults to the outcome's name, and a partial answer's `f1`."""
    outcome = classify_outcome(exact, f1)
    text = description or outcome
    return render_badge(exact, f1, f"{text}, F1 {f1:.2f}" if outcome == "partial" else text)


def render_question(example: Example, search: str = "") -> Markup:
    """Return the question of `example`, with the words that differ from its best-matching sentence marked."""
    alignment = align_question(example.question, example.context)
    styled_spans = _style_differences(alignment.question_spans, alignment.question_evidence)
    return markup.render_question(passage_markup.render_styled_text(example.question, styled_spans, search))


def render_mismatch(example: Example) -> Markup:
    """Return a line that names the mismatch of `example`, and is the legend of its marks."""
    alignment = align_question(example.question, example.context)
    children: list[str] = ["Mismatch: ", render_element("b", alignment.mismatch, title=MISMATCHES[alignment.mismatch])]
    sources = (example.question, alignment.question_evidence), (example.context, alignment.passage_evidence)
    words = [display.truncate_text(text[slice(*span)], 40) for text, span in sources if span]
    if words:
        children += [" · ", Markup(" for ").join(render_element("bdi", word, css="ss-evidence") for word in words)]
    if alignment.sentence:
        sentence = render_element("span", "best-matching sentence", css="ss-aligned")
        children += [f" · {alignment.overlap}% overlap with the ", sentence]
    else:
        children.append(" · no sentence shares a content word with the question")
    return render_element("div", *children, css="ss-mismatch")


def render_gold(example: Example, search: str = "") -> Markup:
    gold = GOLD_SEPARATOR.join(dict.fromkeys(example.gold_texts))
    return render_element("span", highlight_text(gold, search), css="ss-gold") if gold else Markup(display.NO_ANSWER)


def render_answers(
    example: Example, rows: Sequence[Row], colors: Colors, search: str = "", runs: Sequence[Row] = ()
) -> Markup:
    """Return a table of the gold answers of `example` and the prediction in each of `rows`, and then its mismatch.

    `runs` has a row per run of each group. A group gets a line per distinct answer, which names its runs.
    """
    lines: list[list[str]] = [] if example.answers is None else [["Gold", render_gold(example, search)]]
    for row in rows:
        heading: str = markup.render_model_name(row["model"], colors[row["model"]])
        runs_by_answer: dict[str, list[Row]] = {}
        for run in runs:
            if run["model"] == row["model"]:
                runs_by_answer.setdefault(display.format_answer(run["prediction"]), []).append(run)
        for answer_runs in runs_by_answer.values():
            cells = _render_answer_cells(example, answer_runs[0], search)
            cells[0] += _render_run_names([run["run"] for run in answer_runs], len(runs_by_answer) == 1)
            lines.append([heading, *cells])
            heading = ""
        if not runs_by_answer:
            lines.append([heading, *_render_answer_cells(example, row, search)])
    return markup.render_facts(lines) + render_mismatch(example)


def _render_answer_cells(example: Example, row: Row, search: str) -> list[str]:
    answer = display.format_answer(row["prediction"])
    cells: list[str] = [highlight_text(answer, search) if answer == row["prediction"] else answer]
    if example.answers is not None and not row["missing"]:
        cells.append(render_verdict(row["exact"], row["f1"], row["kind"]))
        if row["kind"] == ABSTAINED and row["best_answer"]:
            withheld_answer = display.truncate_text(row["best_answer"], 60)
            cells[0] += render_element("small", f" withheld: {withheld_answer}", css="ss-quiet")
    return cells


def _render_run_names(names: Sequence[str], is_unanimous: bool) -> Markup:
    name_list = ", ".join(names)
    text = f"all {len(names)} runs" if is_unanimous else name_list
    if len(text) > MAX_RUN_NAMES_LENGTH:
        text = format_count(len(names), "run")
    return render_element("small", f" · {text}", css="ss-quiet", title=name_list)


def render_marked_passage(
    example: Example,
    rows: Sequence[Row],
    colors: Colors,
    shades: Sequence[Shade] = (),
    show_all: bool = False,
    search: str = "",
) -> Markup:
    """Return the passage of `example` with the gold spans, the answer in each of `rows` and the mismatch marked.

    Unless `show_all`, a long passage is reduced to excerpts around the answers, the best-matching sentence, the
    strongest of `shades`, and the first hit of `search`.
    """
    alignment = align_question(example.question, example.context)
    sentence_spans = [alignment.sentence] if alignment.sentence else []
    styled_spans = _style_differences(alignment.passage_spans, alignment.passage_evidence)
    styled_spans["ss-aligned"] = sentence_spans
    gold_spans = [answer.span for answer in example.answers or () if answer.span]
    best_spans = [get_best_span(example, row) for row in rows]
    marks = _merge_marks(
        Mark(span, row["model"], colors[row["model"]])
        for span, row in zip(best_spans, rows, strict=True)
        if not row["abstained"]
    )
    visible_ranges = None
    if len(example.context) > MAX_PASSAGE_LENGTH and not show_all:
        spans = [*gold_spans, *best_spans, *sentence_spans]
        spans += passage_markup.find_search_hits(example.context, search)[:1]
        if shades:
            spans.append(max(shades, key=lambda shade: shade.weight)[:2])
        visible_ranges = expand_and_merge_spans(example.context, spans, EXCERPT_MARGIN)
    return passage_markup.render_passage(
        example.context, gold_spans, marks, shades, visible_ranges, search, styled_spans
    )


def _merge_marks(marks: Iterable[Mark]) -> list[Mark]:
    """Replace more than `MAX_MARKS_PER_SPAN` marks of one span by one mark with their count."""
    marks_by_span: dict[tuple[int, int] | None, list[Mark]] = {}
    for mark in marks:
        marks_by_span.setdefault(mark.span, []).append(mark)
    return [
        mark
        for span, group in marks_by_span.items()
        for mark in (group if len(group) <= MAX_MARKS_PER_SPAN else [Mark(span, f"{len(group)} models", GRAY)])
    ]


def render_changes(before: Example, after: Example, *blocks: str, show_passage: bool = True) -> Markup:
    """Return the question of `after`, `blocks` and the passage, with the differences from `before` marked."""
    question = markup.render_question(passage_markup.render_diff(before.question, after.question))
    if not show_passage:
        return render_stack(question, *blocks)
    passage = render_element(
        "div", passage_markup.render_diff(before.context, after.context), css="ss-passage", dir="auto"
    )
    return render_stack(question, *blocks, passage)


def render_candidates(prediction: Prediction | None, threshold: float | None) -> Markup:
    """Return the n-best spans of `prediction`, its no-answer score against `threshold`, and any raw reply."""
    if prediction is None:
        return markup.render_note("This model has no prediction for this question.")
    blocks = [render_meters((span.text, span.probability) for span in prediction.candidates if span.text)]
    if prediction.no_answer_probability is not None:
        blocks.append(render_meters([("No-answer probability", prediction.no_answer_probability)]))
    if prediction.no_answer_score is not None and threshold is not None and pd.notna(threshold):
        relation, consequence = ("above", ", so it abstains") if prediction.abstains(threshold) else ("not above", "")
        blocks.append(
            markup.render_note(
                f"Its no-answer score of {prediction.no_answer_score:.2f} is {relation} "
                f"its threshold of {threshold:.2f}{consequence}."
            )
        )
    elif not prediction.runners_up:
        blocks.append(markup.render_note("It gives no runners-up and no no-answer probability."))
    if (reply := prediction.reply) and (reply.text != prediction.text or reply.is_truncated):
        heading = "Raw reply, cut off at the token limit" if reply.is_truncated else "Raw reply"
        blocks += [markup.render_note(heading), render_element("div", reply.text, css="ss-reply", dir="auto")]
    return render_stack(*blocks)


def render_stack(*blocks: str) -> Markup:
    """Return `blocks` in one element, which Streamlit renders faster than an element per block."""
    return render_element("div", *blocks, css="ss-stack")


def _style_differences(spans: Sequence[Span], evidence: Span | None) -> dict[str, list[Span]]:
    return {"ss-differs": [span for span in spans if span != evidence], "ss-evidence": [evidence] if evidence else []}


def render_meters(rows: Iterable[tuple[str, float | None]]) -> Markup:
    """Return a bar for each text and probability in `rows`."""
    meters = (
        render_element(
            "div",
            render_element("span", text, title=text, dir="auto"),
            render_element("b", "" if probability is None else f"{probability:.1%}"),
            style=f"--fraction: {probability or 0:.1%}",
        )
        for text, probability in rows
    )
    return render_element("div", *meters, css="ss-meters")
