"""The option `ask --attribution`, and its output."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from spanscope.cli.console import TableFormat, print_table

if TYPE_CHECKING:
    from analysis.explanation.attribution import AnswerAttribution

AttributionOption = Annotated[
    bool, Option("--attribution", help="Attribute the answer, or the abstention, to words by integrated gradients.")
]


def serialize_attribution(attribution: AnswerAttribution) -> dict[str, Any]:
    return attribution._asdict() | {"words": attribution.words.to_dict("records")}


def print_attribution(attribution: AnswerAttribution, context: str, answer: str, table_format: TableFormat) -> None:
    from analysis.export.cells import Table
    from spanscope.presentation.attribution_text import TOP_WORD_COUNT, describe_attribution

    words = attribution.select_top_words(TOP_WORD_COUNT)
    table = words.assign(word=words["text"], attribution=words["attribution"].map("{:+.2f}".format))
    frame = table[["word", "side", "start", "attribution"]].rename(columns=str.capitalize)
    print_table(Table(frame, (describe_attribution(attribution, context),), answer), table_format)
