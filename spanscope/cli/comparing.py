"""The `compare` command."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from qa_data import InputError
from spanscope.cli import options
from spanscope.cli.console import TableFormat, print_json, print_notices, print_tables, sanitize_terminal_text
from spanscope.cli.grouping import By, Edges, parse_grouping
from spanscope.cli.json_records import to_json_records
from spanscope.cli.loading import get_filtered_results, open_study

if TYPE_CHECKING:
    import pandas as pd

MAX_TERMINAL_PAIRS = 28
"""With more pairs than this, a terminal shows only those of adjacent ranks."""


def compare_models(
    models: Annotated[list[str], Argument(metavar="A B [C...]", help=options.MODELS_HELP)],
    scoring_options: options.ScoringOptions,
    output: options.OutputOptions,
    by: By = None,
    edges: Edges = None,
) -> None:
    """Compare models, paired: A minus B, or with three or more, a ranking and all pairs."""
    import analysis

    study = open_study(models, scoring_options, _check_model_count)
    results = get_filtered_results(study, scoring_options, attributes=bool(by))
    names, bucket_edges = parse_grouping(results, by, edges)
    print_comparison = _print_pair if len(study.runs) == 2 else _print_all_pairs
    print_comparison(results, names, bucket_edges, output)
    print_notices(analysis.list_comparison_notices(results))


def _check_model_count(names: Collection[str]) -> None:
    if len(names) < 2:
        raise InputError(
            f"compare takes two or more models, but got only {', '.join(names)}. A group of runs is one model."
        )


def _print_pair(
    results: pd.DataFrame, by: list[str], edges: dict[str, list[float]], output: options.OutputOptions
) -> None:
    import analysis
    from analysis.export.cells import Count, Table
    from analysis.export.comparison_tables import build_comparison_table, build_difference_table
    from spanscope.presentation import display

    a, b = results["model"].cat.categories
    overall = analysis.compare(results, a, b)
    breakdown = analysis.compare(results, a, b, by, edges) if by else None
    if output.as_json:
        [record] = to_json_records(overall.drop(columns="where"))
        record |= {"f1_interval": record["f1_difference_interval"], "p_value_adjusted": record["p_value"]}
        record["missing_policy"] = results["missing_policy"].iloc[0]
        if breakdown is not None:
            record["by"] = to_json_records(breakdown.drop(columns=["a", "b"]))
        print_json(record)
        return
    is_terminal, is_csv = output.table_format is TableFormat.TEXT, output.table_format is TableFormat.CSV
    # In CSV the overall row has the columns of the breakdown.
    table = build_difference_table(overall, a, b, all_scores=True) if is_csv else build_comparison_table(overall, a, b)
    tables = [replace(table, title="Overall" if by else "")]
    if is_terminal:
        print(sanitize_terminal_text(display.format_comparison(overall, a, b)), end="\n\n")
        counts = display.format_contingency_table(overall, a, b)
        tables.append(Table(counts.map(lambda cell: cell if isinstance(cell, str) else Count(cell))))
    if breakdown is not None:
        table = build_difference_table(breakdown, a, b, by, all_scores=is_terminal or is_csv)
        tables.append(replace(table, title=f"By {' and '.join(by)}"))
    print_tables(tables, output.table_format)


def _print_all_pairs(
    results: pd.DataFrame, by: list[str], edges: dict[str, list[float]], output: options.OutputOptions
) -> None:
    import analysis
    from analysis.export.comparison_tables import build_pair_table
    from analysis.export.result_tables import score_oracle_if_shared, tabulate_ranking
    from analysis.export.score_tables import build_score_table
    from analysis.statistics.grouped_pairs import compare_all_by

    pairs = analysis.compare_all(results)
    ranking = analysis.rank_models(results, pairs=pairs)
    breakdown = compare_all_by(results, by, edges) if by else None
    if output.as_json:
        ranks = ranking.set_index("model")[["rank", "tie_groups"]]
        records = to_json_records(pairs.join(ranks.add_suffix("_a"), on="a").join(ranks.add_suffix("_b"), on="b"))
        oracle = score_oracle_if_shared(results)
        [oracle_record] = (
            [None] if oracle is None else to_json_records(oracle.drop(columns=oracle.filter(like="where")))
        )
        for record in records:
            record |= {"f1_interval": record["f1_difference_interval"], "oracle": oracle_record}
            if breakdown is not None:
                rows = breakdown[(breakdown["a"] == record["a"]) & (breakdown["b"] == record["b"])]
                record["by"] = to_json_records(rows.drop(columns=["a", "b"]))
        print_json(records)
        return
    title = "All pairs"
    if output.table_format is TableFormat.TEXT and len(pairs) > MAX_TERMINAL_PAIRS:
        title = f"Adjacent ranks. --format csv lists all {len(pairs):,} pairs."
        pairs = _select_adjacent_pairs(pairs, ranking)
        breakdown = None if breakdown is None else _select_adjacent_pairs(breakdown, ranking)
    tables = [
        replace(tabulate_ranking(results, ranking), title="Ranking"),
        replace(build_pair_table(pairs), title=title),
    ]
    # The other formats have the oracle in the ranking's notes, which CSV omits.
    if output.table_format is TableFormat.CSV and (oracle := score_oracle_if_shared(results)) is not None:
        table = build_score_table(oracle.filter(regex="^(total|f1|exact)").assign(model="(best for each question)"))
        tables.insert(1, replace(table, title="Oracle"))
    if breakdown is not None:
        tables.append(replace(build_pair_table(breakdown, by), title=f"By {' and '.join(by)}"))
    print_tables(tables, output.table_format)


def _select_adjacent_pairs(pairs: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `pairs` whose two models are neighbors in `ranking`, in its order."""
    indices = {model: index for index, model in enumerate(ranking["model"])}
    indices_a, indices_b = (pairs[side].map(indices).astype(int) for side in "ab")
    sort_keys = (indices_a + indices_b)[(indices_a - indices_b).abs() == 1]
    return pairs.loc[sort_keys.sort_values(kind="stable").index]
