"""A group of runs is one model in every analysis. The same runs, opened as separate models, are the reference."""

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis import Study
from analysis.results.run_groups import count_runs, expand_runs, select_first_runs
from analysis.results.thresholds import copy_thresholds
from qa_data import InputError
from qa_models import Prediction

RUN_NAMES = ["r0", "r1", "r2"]


@pytest.fixture(scope="module")
def studies(demo, fake_model, tmp_path_factory):
    """A study of the group `g` and the model `single`, and one of the same runs as models. `r1` lacks 2 answers."""
    rng = np.random.default_rng(0)

    def build_run(name, threshold, missing_ids=()):
        predictions = {}
        for example in demo:
            text = example.gold_texts[0] if example.answers and rng.random() < 0.7 else example.context[:9]
            predictions[example.id] = Prediction(text, no_answer_score=rng.normal(-1 if example.answers else 1))
        return fake_model(
            lambda item: None if item.id in missing_ids else predictions[item.id], name, threshold=threshold
        )

    runs = [build_run("r0", 0.0), build_run("r1", 1.0, {demo[3].id, demo[8].id}), build_run("r2", -0.5)]
    single = build_run("single", 0.0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPANSCOPE_HOME", str(tmp_path_factory.mktemp("home")))
        grouped, separate = Study.open(demo, {"g": runs, "single": single}), Study.open(demo, [*runs, single])
        grouped.results(), separate.results()
    return grouped, separate


@pytest.mark.parametrize("missing", ["shared", "wrong"])
@pytest.mark.parametrize("threshold", [None, 0.0, "tuned"])
def test_scoreboard_gives_the_mean_and_spread_of_the_runs(studies, threshold, missing):
    grouped, separate = (analysis.scoreboard(study.results(threshold, missing=missing)) for study in studies)
    assert grouped[["model", "runs", "missing"]].to_numpy().tolist() == [["g", 3, 2], ["single", 1, 0]]
    assert grouped["total"].tolist() == separate["total"].tolist()[2:]
    for name in ("f1", "exact", "AvNA", "HasAns_f1", "NoAns_f1"):
        assert grouped[name][0] == pytest.approx(separate[name][:3].mean())
        assert grouped[f"{name}_spread"][0] == pytest.approx(separate[name][:3].std(), abs=1e-5)
    pd.testing.assert_series_equal(grouped.iloc[1][separate.columns], separate.iloc[3], check_names=False)


def test_results_show_the_first_run_and_the_stability(studies):
    grouped, separate = (study.results() for study in studies)
    rows, first_rows = grouped[grouped["model"] == "g"], separate[separate["model"] == "r0"]
    names = ["prediction", "kind", "right", "threshold"]
    pd.testing.assert_frame_equal(rows[names], first_rows[names])
    assert select_first_runs(rows)["f1"][rows["scored"]].equals(first_rows["f1"][rows["scored"]])
    right_counts = separate[separate["model"].isin(RUN_NAMES) & separate["scored"]].groupby("id")["right"].sum()
    for level, counts in {"always": [3], "sometimes": [1, 2], "never": [0]}.items():
        selected = analysis.apply_filters(grouped, f"stability={level}")
        assert sorted(selected["id"]) == sorted(right_counts.index[right_counts.isin(counts)])
    assert count_runs(grouped) == {"g": 3, "single": 1}


def test_split_runs_equals_the_separate_models_after_filters_and_thresholds(studies):
    grouped, separate = (analysis.apply_filters(study.results(), "answerable=yes") for study in studies)
    split = analysis.split_runs(analysis.apply_thresholds(grouped, {"g": 0.3}))
    expected = analysis.apply_thresholds(separate, dict.fromkeys(RUN_NAMES, 0.3)).reset_index(drop=True)
    assert list(split["model"].cat.categories) == ["g/r0", "g/r1", "g/r2", "single"]
    names = split.columns.drop("model")
    pd.testing.assert_frame_equal(split[names], expected[names])


def test_group_analyses_average_the_runs(studies):
    grouped, separate = (study.results() for study in studies)
    points, run_points = (analysis.points_lost(frame).set_index(["model", "kind"]) for frame in (grouped, separate))
    expected_points = run_points.loc[RUN_NAMES, "points"].groupby("kind").mean()
    assert points.loc["g", "points"].to_dict() == pytest.approx(expected_points.to_dict())
    for row in analysis.points_lost(grouped).query("model == 'g'").itertuples():
        assert analysis.apply_filters(grouped, row.where).query("model == 'g' and scored").shape[0] == row.total
    best, run_best = analysis.best_thresholds(grouped).iloc[0], analysis.best_thresholds(separate)[:3]
    assert best["total"] == 198
    for name in ("cross_validated_f1", "forced_f1"):
        assert best[name] == pytest.approx(run_best[name].mean())
    at_best = analysis.scoreboard(analysis.apply_thresholds(grouped, {"g": best["best_f1_thresh"]}))
    assert at_best["f1"][0] == pytest.approx(best["best_f1"]) == analysis.threshold_sweep(grouped, "g")["f1"].max()


def test_compare_reports_the_runs_and_counts_each_question_once(studies):
    results = studies[0].results()
    row, scores = analysis.compare(results, "g", "single").iloc[0], analysis.scoreboard(results)
    assert (row["runs_a"], row["runs_b"], row["f1_a_spread"]) == (3, 1, scores["f1_spread"][0])
    assert row[["both_exact", "only_a", "only_b", "neither"]].sum() == row["total"] == 198
    assert analysis.compare_all(results)["p_value"][0] == pytest.approx(row["p_value"])
    assert "single is a single run" in analysis.list_comparison_notices(results)[0]


def test_concatenated_results_keep_their_groups(studies):
    grouped, separate = studies[0].results(), studies[1].results(attributes=False)
    other = studies[0].results(attributes=False).query("model == 'g'").assign(model="h")
    joined = pd.concat([grouped, separate[separate["model"] == "r0"], other], ignore_index=True)
    scores = analysis.scoreboard(joined).set_index("model")
    assert scores["runs"].to_dict() == {"g": 3, "single": 1, "r0": 1, "h": 3}
    assert scores["f1_spread"]["h"] == scores["f1_spread"]["g"] > 0
    assert analysis.apply_filters(joined, "answerable=no")["models_right"].max() == 4


def test_copy_thresholds_keeps_each_run_and_fold(studies):
    tuned = studies[0].results("tuned")
    copied = copy_thresholds(studies[0].results().iloc[::-1], tuned).iloc[::-1]
    pd.testing.assert_frame_equal(expand_runs(copied), expand_runs(tuned))


def test_export_by_question_has_every_answer_of_a_filtered_question(studies):
    grouped, separate = (study.results() for study in studies)
    rows = analysis.apply_filters(grouped, "stability=sometimes")
    exported = analysis.export_by_question(rows, studies[0].data, grouped).set_index("id")
    answers = separate.pivot(index="id", columns="model", values="prediction").loc[exported.index]
    assert exported.index.tolist() == rows["id"].tolist()
    for column, model in {"prediction@g/r1": "r1", "prediction@g/r2": "r2", "prediction@single": "single"}.items():
        assert exported[column].tolist() == answers[model].tolist()
    assert exported["f1@g"].tolist() == rows["f1"].tolist()
    for name in ("kind", "withheld_answer"):
        expected = separate[separate["model"] == "r2"].set_index("id").loc[exported.index, name]
        assert exported[f"{name}@g/r2"].tolist() == expected.tolist()
    assert not {"model", "prediction", "f1", "kind", "kind@g", "stability@single"} & set(exported.columns)


def test_notices_name_the_incomplete_run_and_identical_runs(studies, demo, fake_model):
    assert "g: r1: It lacks 2 predictions, so the group lacks them too." in studies[0].notices()
    study = Study.open(demo, {"g": [fake_model(lambda _: "", name) for name in "ab"]})
    assert any("The runs a, b have identical answers" in notice for notice in study.notices())


def test_tuned_threshold_ignores_the_labels_of_its_own_passage(studies):
    results = studies[1].results()
    tuned = analysis.apply_thresholds(results, {"r0": "tuned"})
    assert analysis.scoreboard(tuned)["f1"][0] == pytest.approx(
        analysis.best_thresholds(results)["cross_validated_f1"][0]
    )
    is_changed = results["passage"] == 0
    changed = results.assign(f1_if_answered=results["f1_if_answered"].mask(is_changed, 1000))
    thresholds = analysis.apply_thresholds(changed, {"r0": "tuned"})["threshold"]
    assert (thresholds == tuned["threshold"])[is_changed & results["scored"]].all()
    assert not thresholds.equals(tuned["threshold"])
    with pytest.raises(InputError, match="at least 2 scored passages"):
        analysis.apply_thresholds(results[is_changed], "tuned")
    with pytest.raises(InputError, match="number or 'tuned', not 'best'"):
        studies[1].results({"r0": "best"})


def test_models_right_follows_a_threshold_on_filtered_rows(studies):
    results = studies[1].results()
    expected = studies[1].results({"r0": -1.0})
    assert expected["models_right"].equals(expected.groupby("id")["right"].transform("sum"))
    rows = analysis.apply_thresholds(results[results["model"] == "r0"], {"r0": -1.0})
    assert rows["models_right"].equals(expected["models_right"][rows.index])
    assert analysis.breakdown(results, "models_right")["models_right"].unique().tolist() == list("01234")


def test_apply_thresholds_accepts_concatenated_groups_and_parquet(studies, demo, tmp_path):
    results = studies[0].results()
    expected = analysis.scoreboard(analysis.apply_thresholds(results, 0.3))["f1"].tolist()
    results.to_parquet(tmp_path / "results.parquet")
    restored = pd.read_parquet(tmp_path / "results.parquet", to_pandas_kwargs={"ignore_metadata": True})
    files = Study.open(demo, {"files": [dict.fromkeys(demo.positions, text) for text in ("", "x")]})
    for frame in (restored, pd.concat([results, files.results()])):
        assert analysis.scoreboard(analysis.apply_thresholds(frame, 0.3))["f1"].tolist()[:2] == expected


def test_split_runs_gives_names_that_filters_accept(demo, fake_model):
    runs = [fake_model(lambda _: "", name) for name in ("seed=1", "seed-1")]
    split = analysis.split_runs(Study.open(demo, {"g": runs}).results(attributes=False))
    assert list(split["model"].cat.categories) == ["g/seed-1", "g/seed-1 (2)"]
    for row in analysis.breakdown(split, "right").itertuples():
        assert (analysis.apply_filters(split, row.where)["model"] == row.model).sum() == row.total


def test_split_runs_does_not_overwrite_a_column_named_run(studies):
    with pytest.raises(InputError, match="column 'run'"):
        analysis.split_runs(studies[0].results(attributes=False).assign(run=1))
