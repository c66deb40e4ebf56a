"""The options `--by` and `--edges`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from qa_data import InputError

if TYPE_CHECKING:
    import pandas as pd

By = Annotated[
    list[str] | None, Option(metavar="NAME", help="An attribute, such as context_length. Give two to cross them.")
]
Edges = Annotated[str | None, Option(help="Bucket edges for the first numeric --by, such as 100,150,200.")]


def parse_grouping(
    results: pd.DataFrame, by: list[str] | None, edges: str | None
) -> tuple[list[str], dict[str, list[float]]]:
    """Return the attribute names in `by`, and `edges` keyed by the first numeric one."""
    from analysis.results import attributes
    from analysis.selection import groups

    requested_names = (name for value in by or [] for name in value.split(","))
    names = list(dict.fromkeys(attributes.resolve_attribute(results, name) for name in requested_names))
    if not edges:
        return names, {}
    numeric_names = [name for name in names if groups.is_numeric(results[name])]
    if not numeric_names:
        raise InputError(f"--edges {edges} needs a numeric attribute, such as --by context_length.")
    return names, {numeric_names[0]: groups.parse_edges(edges)}
