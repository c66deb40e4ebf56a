"""Lays out a table as LaTeX `tabular` environments that fit a page and need only the booktabs package.

A table that is too wide gets a smaller font and wrapped columns. If it is still too wide, or too tall, it is split.
Widths are in points, at a font size of 10 points.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from analysis.export.cells import Score
from analysis.export.excerpts import ELLIPSIS
from analysis.export.latex_text import SPACE_WIDTH, UNICODE_MACRO, UNICODE_MACRO_DEFINITION, escape_word

MAX_WORD_WIDTH, FRAGMENT_WIDTH = 90, 55
"""A word wider than the first can be broken, into fragments no wider than the second."""
MIN_WRAPPED_WIDTH = 60
_BOLD_WIDTH_RATIO, _SUPERSCRIPT_WIDTH = 1.15, 4.6


class _Style(NamedTuple):
    setup: str
    line_width: float
    column_padding: float
    max_line_count: int


# Both fit the text area of the article class, which is at least 345 by 548 points, at any of its font sizes.
_DEFAULT_STYLE = _Style("", 325, 12, 34)
_COMPACT_STYLE = _Style(r"\fontsize{8}{9.5}\selectfont\setlength{\tabcolsep}{3pt}", 400, 7.2, 50)


class _Fragment(NamedTuple):
    """An unbreakable run of characters."""

    source: str
    width: float
    starts_word: bool


type _Cell = list[_Fragment]


class _Column(NamedTuple):
    cells: list[_Cell]
    """The first is the header."""
    is_numeric: bool
    min_width: float
    natural_width: float
    has_scores: bool


def format_latex_table(
    rows: Sequence[Sequence[object]], numeric_flags: Sequence[bool], key_column_count: int, notes: Sequence[str]
) -> str:
    """Return LaTeX for `rows` of `Score`s or unescaped text, the first being the header, followed by `notes`.

    Numeric columns are right-aligned. Every `tabular` begins with the first `key_column_count` columns.
    """
    texts_by_column = zip(*rows, strict=True)
    columns = [_build_column(texts, flag) for texts, flag in zip(texts_by_column, numeric_flags, strict=True)]
    natural_width = sum(column.natural_width + _DEFAULT_STYLE.column_padding for column in columns)
    style = _DEFAULT_STYLE if natural_width <= _DEFAULT_STYLE.line_width else _COMPACT_STYLE
    groups = _group_columns(columns, key_column_count, style)
    source = "\n\\par\\medskip\n".join(tabular for group in groups for tabular in _format_tabulars(group, style))
    if notes:
        note_source, _ = _format_cell(_split_cell(" ".join(notes)), None, False, 1)
        source += f"\n\\par\\smallskip{{\\footnotesize\\raggedright\\noindent {note_source}\\par}}"
    if style.setup:
        source = f"{{{style.setup}\n{source}}}"
    return f"{UNICODE_MACRO_DEFINITION}%\n{source}\n" if UNICODE_MACRO + "{" in source else f"{source}\n"


def _build_column(values: Sequence[object], is_numeric: bool) -> _Column:
    cells = list(map(_split_cell, values))
    natural_width = max(
        sum(
            fragment.width + (SPACE_WIDTH if index and fragment.starts_word else 0)
            for index, fragment in enumerate(cell)
        )
        for cell in cells
    )
    fragment_width = max((fragment.width for cell in cells for fragment in cell), default=0)
    has_scores = any(isinstance(value, Score) for value in values)
    min_width = fragment_width if has_scores else max(fragment_width, min(natural_width, MIN_WRAPPED_WIDTH))
    return _Column(cells, is_numeric, min_width, natural_width, has_scores)


def _split_cell(value: object) -> _Cell:
    if not isinstance(value, Score):
        return [fragment for word in str(value).split() for fragment in _split_word(word)]
    number, mark, details = value.format_parts()
    source, width, _ = _join_fragments(_split_cell(number))
    if value.is_best:
        source, width = rf"\textbf{{{source}}}", width * _BOLD_WIDTH_RATIO
    if mark:
        source += rf"\textsuperscript{{{_join_fragments(_split_cell(mark)).source}}}"
    # A line may break before the interval, but not inside it.
    spread, parenthesis, interval = details.partition("(")
    head = _join_fragments([_Fragment(source, width + _SUPERSCRIPT_WIDTH * len(mark), True), *_split_cell(spread)])
    return [head, _join_fragments(_split_cell(parenthesis + interval))] if interval else [head]


def _join_fragments(words: _Cell) -> _Fragment:
    """Join `words` with non-breaking spaces."""
    width = sum(word.width for word in words) + SPACE_WIDTH * (len(words) - 1)
    return _Fragment("~".join(word.source for word in words), width, True)


def _split_word(word: str) -> Iterator[_Fragment]:
    characters = escape_word(word)
    max_width = FRAGMENT_WIDTH if sum(character.width for character in characters) > MAX_WORD_WIDTH else np.inf
    source, width, starts_word = "", 0.0, True
    for character in characters:
        if source and width + character.width > max_width:
            yield _Fragment(source, width, starts_word)
            source, width, starts_word = "", 0.0, False
        source, width = source + character.source, width + character.width
    yield _Fragment(source, width, starts_word)


def _group_columns(columns: Sequence[_Column], key_column_count: int, style: _Style) -> list[list[_Column]]:
    """Split `columns` into groups that fit the line width. Every group repeats the key columns."""
    groups = [list(columns[:key_column_count])]
    for column in columns[key_column_count:]:
        width = sum(member.min_width + style.column_padding for member in (*groups[-1], column))
        if width > style.line_width and len(groups[-1]) > key_column_count:
            groups.append(list(columns[:key_column_count]))
        groups[-1].append(column)
    return groups


def _allocate_widths(columns: Sequence[_Column], style: _Style) -> list[float]:
    """Return the columns' widths under the largest common limit that fits the line, so narrow ones never wrap."""
    min_widths, natural_widths = [column.min_width for column in columns], [column.natural_width for column in columns]
    limits = np.arange(style.line_width, -1, -1)
    candidates = np.clip(limits[:, None], min_widths, natural_widths)  # (limits, columns)
    fits = (candidates + style.column_padding).sum(1) <= style.line_width
    return list(candidates[fits.argmax() if fits.any() else -1])


def _format_tabulars(columns: Sequence[_Column], style: _Style) -> Iterator[str]:
    """Yield a `tabular` for each page of rows. Every one repeats the header."""
    widths = _allocate_widths(columns, style)
    if any(column.has_scores and width < column.natural_width for column, width in zip(columns, widths, strict=True)):
        # If one interval goes below its score, all do.
        stacked = [
            column._replace(natural_width=column.min_width) if column.has_scores else column for column in columns
        ]
        widths = _allocate_widths(stacked, style)
    wrap_widths = [
        width if width < column.natural_width else None for column, width in zip(columns, widths, strict=True)
    ]
    alignment = "".join(
        rf"p{{{width / style.line_width:.3f}\linewidth}}" if width else "r" if column.is_numeric else "l"
        for column, width in zip(columns, wrap_widths, strict=True)
    )
    row_end = r" \tabularnewline" if any(wrap_widths) else r" \\"  # \raggedright redefines \\.
    rows: list[tuple[str, int]] = []
    for cells in zip(*(column.cells for column in columns), strict=True):
        max_line_count = style.max_line_count - rows[0][1] if rows else style.max_line_count // 4
        formatted_cells = [
            _format_cell(cell, width, column.is_numeric, max_line_count)
            for cell, width, column in zip(cells, wrap_widths, columns, strict=True)
        ]
        sources, line_counts = zip(*formatted_cells, strict=True)
        rows.append((" & ".join(sources) + row_end, max(line_counts)))

    (header, header_line_count), *body = rows or [("", 1)]
    pages: list[list[str]] = [[]]
    page_line_count = header_line_count
    for source, line_count in body:
        if page_line_count + line_count > style.max_line_count:
            pages.append([])
            page_line_count = header_line_count
        pages[-1].append(source)
        page_line_count += line_count
    for page in pages:
        lines = [rf"\noindent\begin{{tabular}}{{{alignment or 'l'}}}", r"\toprule", header, r"\midrule", *page]
        yield "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _format_cell(cell: _Cell, wrap_width: float | None, is_numeric: bool, max_line_count: int) -> tuple[str, int]:
    """Return the source and line count of `cell`. With a `wrap_width`, it is truncated to `max_line_count` lines."""
    if wrap_width is None or not cell:
        return "".join(f" {part.source}" if part.starts_word else part.source for part in cell).lstrip(), 1
    source, line_count, position = r"\raggedleft" if is_numeric else r"\raggedright", 1, -SPACE_WIDTH
    for fragment in cell:
        position += fragment.width + (SPACE_WIDTH if fragment.starts_word else 0)
        if position > wrap_width:
            line_count, position = line_count + 1, fragment.width
        if line_count == max_line_count:
            return source + " " + "".join(part.source for part in escape_word(ELLIPSIS)), line_count
        source += (" " if fragment.starts_word else r"\allowbreak{}") + fragment.source
    return source, line_count
