"""Columns and metrics that the user adds."""

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis import Study
from analysis.selection.filters import describe_filter
from analysis.statistics.intervals import ClusteredEstimator
from qa_data import InputError

COLUMN_BUILDERS = {
    "flag": lambda rows: rows["row"] % 2 == 0,
    "nullable flag": lambda rows: (rows["row"] % 2 == 0).astype("boolean").mask(rows["row"] < 9),
    "integer": lambda rows: rows["row"] % 3,
    "nullable integer": lambda rows: rows["row"].astype("Int64").mask(rows["row"] < 9),
    "float": lambda rows: np.where(rows["row"] == 0, np.inf, rows["row"] / 7),
    "text": lambda rows: np.array(["easy", "a|b", "", None], object)[rows["row"] % 4],
    "interval": lambda rows: pd.qcut(rows["row"], 3),
    "date": lambda rows: pd.to_datetime(rows["row"] % 2, unit="D"),
    "per model": lambda rows: rows["prediction"] == "",
}


@pytest.mark.parametrize("build_column", COLUMN_BUILDERS.values(), ids=COLUMN_BUILDERS)
def test_added_column_has_filters_that_select_its_groups(demo_study, build_column):
    results = demo_study.results(attributes=False).assign(mine=build_column)
    table = analysis.breakdown(results, "mine")
    assert table["mine"].nunique() > 1
    assert table["total"].sum() == results["scored"].sum()
    for row in table.itertuples():
        selected = analysis.apply_filters(results, row.where)
        assert (selected["scored"] & (selected["model"] == row.model)).sum() == row.total


def test_find_slices_searches_an_added_column_and_an_outcome(generated_study):
    results = generated_study.results().assign(source=lambda rows: np.where(rows["row"] % 9, "books", "forum"))
    results.loc[results["source"] == "forum", "f1"] = 0.0
    assert analysis.find_slices(results, "first")["where"][0] == ("source=forum",)
    top = analysis.find_slices(results, "first", outcome="f1=0").iloc[0]
    assert (top["where"], top["rate"]) == (("source=forum",), 100)
    assert analysis.find_slices(results, "first", outcome="source=forum").empty


def count_extra_characters(prediction, example):
    return len(prediction) + (1_000 if example.question.startswith("Why") else 0)


@pytest.fixture(scope="module")
def metric_study(generated_study):
    study = Study(generated_study.questions, generated_study.runs)
    study.add_metric("cost", count_extra_characters, higher_is_better=False)
    return study


def test_custom_metric_follows_thresholds_on_its_own_scale(metric_study):
    results = analysis.apply_thresholds(metric_study.results(), {"thresholded": -1.0})
    expected = results["prediction"].str.len() + 1_000 * results["question"].str.startswith("Why")
    assert results["cost"].tolist() == expected.tolist()
    ranking = analysis.rank_models(results, "cost").set_index("model")
    assert ranking["cost"].to_dict() == pytest.approx(expected.groupby(results["model"]).mean().to_dict())
    assert ranking["cost"].is_monotonic_increasing
    assert (ranking["cost_high"] - ranking["cost_low"]).between(15, 35).all()
    row = analysis.compare(results, "thresholded", "first").iloc[0]
    assert row["cost_difference_low"] < row["cost_a"] - row["cost_b"] < row["cost_difference_high"] < 0
    assert row["cost_p_value"] < 0.001
    assert len(analysis.apply_filters(results, "cost>=1000")) == (expected >= 1_000).sum()


def test_custom_metric_slices_follow_its_direction_after_concatenation(metric_study, demo_study):
    results = pd.concat([metric_study.results(), demo_study.results().iloc[:0]])
    top = analysis.find_slices(results, "first", metric="cost").iloc[0]
    assert top["where"] == ("question_type=why",)
    assert top["cost_low"] > 1_000


@pytest.mark.parametrize(
    ("name", "score", "message"),
    [
        ("f1", count_extra_characters, "would collide"),
        ("my metric", count_extra_characters, "identifier"),
        ("mine", 3, "must be a function"),
        ("mine", lambda prediction, example: None, "returned None"),
        ("mine", lambda prediction, example: 1 / len(prediction), "raised ZeroDivisionError"),
    ],
)
def test_add_metric_rejects_invalid_input(demo_study, name, score, message):
    with pytest.raises(InputError, match=message):
        demo_study.add_metric(name, score)
    assert "mine" not in demo_study.results(attributes=False)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_estimate_unbounded_has_nominal_coverage_at_any_scale(scale):
    rng, passages = np.random.default_rng(0), np.arange(1_000 * 150) // 5
    values = scale * (50 + rng.normal(size=passages[-1] + 1)[passages] + rng.exponential(size=len(passages)))
    (_, low, high), _ = ClusteredEstimator(passages, passages // 30, 1_000).estimate_unbounded(values)
    assert 0.93 <= np.mean((low <= 51 * scale) & (51 * scale <= high)) <= 0.97


def test_describe_filter_keeps_a_vertical_bar_inside_a_level(demo_study):
    results = demo_study.results(attributes=False).assign(
        mine=lambda rows: np.array(["a", "b", "a|c"])[rows["row"] % 3]
    )
    assert [describe_filter(results, text) for text in ("mine=a|c", "mine=a|b")] == ["mine: a|c", "mine: a or b"]


def test_rank_models_rejects_a_metric_that_one_model_lacks(demo, fake_model):
    studies = [Study.open(demo, [fake_model(lambda _: "", name)]) for name in "ab"]
    studies[0].add_metric("length", lambda prediction, _: len(prediction))
    with pytest.raises(InputError, match="no value of the metric 'length'"):
        analysis.rank_models(pd.concat([study.results(attributes=False) for study in studies]), "length")
