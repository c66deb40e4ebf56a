import pandas as pd
import pytest

import analysis
from analysis import Study
from analysis.results.attributes import list_attributes
from analysis.selection import groups
from qa_data import InputError
from qa_models import Prediction


def test_breakdown_groups_equal_the_rows_that_their_filters_select(demo_study):
    results = demo_study.results()
    for by in [*([name] for name in list_attributes(results)), ["context_length", "answerable"]]:
        breakdown = analysis.breakdown(results, by)
        assert breakdown.groupby("model")[["total", "missing"]].sum().to_numpy().tolist() == [[180, 0], [180, 20]]
        for row in breakdown[breakdown["total"] > 0].head(8).itertuples():
            selected = analysis.apply_filters(results, row.where).query("model == @row.model and scored")
            assert (selected["f1"].count(), 100 * selected["f1"].mean()) == pytest.approx((row.total, row.f1))


def test_breakdown_filters_round_trip_special_characters_in_user_columns(demo, fake_model):
    values = ["=1", "a|b", "a", "A", " ", "x<y", "two\nlines"]
    examples = (example._replace(extra={"Odd @name": value}) for example, value in zip(demo, values, strict=False))
    results = Study.open(demo.subset("odd", examples), [fake_model(lambda _: "")]).results()
    breakdown = analysis.breakdown(results, "odd -name")
    assert [len(analysis.apply_filters(results, where)) for where in breakdown["where"]] == [1] * len(values)


def test_bucket_edges_are_round_by_default_and_can_be_overridden(demo_study):
    results = demo_study.results()
    assert groups.compute_default_edges(pd.Series(range(37, 412))) == [120, 180, 260, 340]
    labels = analysis.breakdown(results, "context_length", {"context_length": [100, 200]})["context_length"]
    assert list(labels.unique()) == ["under 100 words", "100–199 words", "200 words or more"]


@pytest.mark.parametrize(
    ("text", "expected_edges"),
    [
        ("100,150,200", [100, 150, 200]),
        ("50,100", [50, 100]),
        ("0,100,1000", [0, 100, 1000]),
        ("1,10,100", [1, 10, 100]),
        ("5, 100; 1000", [5, 100, 1000]),
        ("0.5,0.125", [0.125, 0.5]),
    ],
)
def test_parse_edges_reads_separated_numbers(text, expected_edges):
    assert groups.parse_edges(text) == expected_edges


@pytest.mark.parametrize("text", ["1,000", "1,500", "12,500", "100,000", "500,1,000", "500, 1,000", "50,100 200"])
def test_parse_edges_rejects_thousands_separators(text):
    with pytest.raises(InputError, match="ambiguous"):
        groups.parse_edges(text)


def test_breakdown_rejects_edges_on_the_wrong_scale(demo, fake_model):
    results = Study.open(demo, [fake_model(lambda _: Prediction("x", probability=0.7))]).results()
    with pytest.raises(InputError, match="confidence runs from 0 to 1"):
        analysis.breakdown(results, "confidence", {"confidence": [50, 80]})


def test_breakdown_labels_keep_numeric_order_when_crossed_groups_are_empty(demo_study):
    results = demo_study.results()
    results = results[~results["answerable"] | (results["context_length"] >= 200)]
    labels = analysis.breakdown(results, ["answerable", "context_length"], {"context_length": [100, 200]})
    assert labels["context_length"].iloc[0] == "200 words or more"
    sorted_labels = list(labels["context_length"].drop_duplicates().sort_values())
    assert sorted_labels == ["under 100 words", "100–199 words", "200 words or more"]


def test_breakdown_sorts_numeric_categories_of_a_user_column_numerically(demo, fake_model):
    examples = (example._replace(extra={"hops": hops}) for example, hops in zip(demo, ["10", "2", "1.5"], strict=False))
    results = Study.open(demo.subset("hops", examples), [fake_model(lambda _: "")]).results()
    assert analysis.breakdown(results, "hops")["data.hops"].tolist() == ["1.5", "2", "10"]
