"""Missing predictions, concatenated results, row order and per-question metrics, through the public functions."""

import zlib

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
from analysis import Study
from analysis.results.coverage import MISSING_POLICIES
from qa_data import Answer, Dataset, Example, InputError
from qa_models import Prediction


def build_example(index):
    context = f"Ferry {index // 4} left the old north harbor at dawn."
    answers = (Answer("old north harbor", context.index("old")),) if index % 3 else ()
    question = f"Where {'exactly precisely' if index % 5 < 2 else 'then'} was trip {index}?"
    return Example(f"q{index}", question, context, answers, extra={"deck": f"deck {index // 60}"})


DATA = Dataset("ferries", tuple(map(build_example, range(120))))
MISSING_COUNTS = ("missing", "HasAns_missing", "NoAns_missing")
FIRST_IDS = {example.id for example in DATA[:40]}


@pytest.fixture(scope="module")
def build_model(fake_model):
    def build_fake_model(name, ids=None, seed=0):
        def predict(example):
            if ids is not None and example.id not in ids:
                return None
            checksum = zlib.crc32(f"{seed} {example.id}".encode())
            text = "dawn" if "exactly" in example.question else ("old north harbor", "harbor at dawn")[checksum % 2]
            score = checksum % 7 - 6 + 3 * (not example.answers and "then" in example.question)
            return Prediction(text, no_answer_score=score, no_answer_probability=checksum % 100 / 100)

        return fake_model(predict, name, threshold=0.0)

    return build_fake_model


@pytest.fixture
def partial_study(build_model):
    """`partial` has the predictions of `full` for the first 40 questions only."""
    return Study.open(DATA, [build_model("full"), build_model("partial", FIRST_IDS)])


def run_analyses(results, a, b):
    return [
        analysis.scoreboard(results),
        analysis.breakdown(results, ["deck", "kind"]),
        analysis.compare(results, a, b, by="answerable"),
        analysis.points_lost(results),
        analysis.kind_moves(results, a, b),
        analysis.find_slices(results, a, min_size=10),
        analysis.threshold_sweep(results, a),
        analysis.best_thresholds(results),
        analysis.reliability(results, a),
        analysis.scoreboard(analysis.at_abstention_rate(results, 30)),
        analysis.scoreboard(analysis.apply_thresholds(results, {a: -2.0})),
        analysis.scoreboard(analysis.apply_filters(results, f"right@{a}=no")),
        analysis.scoreboard(analysis.apply_filters(results, "right=no")),
    ]


def remove_unused_categories(frame):
    columns = frame.select_dtypes("category").items()
    return frame.assign(**{name: column.cat.remove_unused_categories() for name, column in columns})


def assert_same_analyses(actual, expected, a, b, ignored=()):
    for pair in zip(run_analyses(actual, a, b), run_analyses(expected, a, b), strict=True):
        frames = [frame[frame["total"] > 0] if "total" in frame else frame for frame in pair]
        frames = [frame.drop(columns=list(ignored), errors="ignore").reset_index(drop=True) for frame in frames]
        pd.testing.assert_frame_equal(*map(remove_unused_categories, frames), check_exact=True)


def test_analyses_use_the_shared_questions_by_default(partial_study, build_model):
    shared_study = Study.open(DATA.subset("shared", DATA[:40]), [build_model("full"), build_model("partial")])
    assert_same_analyses(partial_study.results(), shared_study.results(), "full", "partial", ignored=MISSING_COUNTS)
    assert "the 40 of 120 questions that all of them have (33.3%)" in partial_study.notices()[-1]


@pytest.mark.parametrize(
    ("missing", "totals", "notice"),
    [("shared", [40, 40], "all of them have"), ("skip", [120, 40], "not comparable"), ("wrong", [120, 120], "score 0")],
)
def test_missing_policy_sets_totals_and_commutes_with_thresholds(partial_study, missing, totals, notice):
    results = partial_study.results({"full": -2.0}, missing=missing)
    assert analysis.scoreboard(results)[["total", "missing"]].to_numpy().T.tolist() == [totals, [0, 80]]
    assert notice in partial_study.coverage_notices(missing)[-1]
    for initial in MISSING_POLICIES:
        converted = analysis.apply_missing_policy(partial_study.results(missing=initial), missing)
        pd.testing.assert_frame_equal(analysis.apply_thresholds(converted, {"full": -2.0}), results)


def test_wrong_policy_scores_missing_predictions_zero_everywhere(partial_study):
    results = partial_study.results(missing="wrong")
    full_f1, partial_f1 = analysis.scoreboard(results)["f1"]
    assert partial_f1 == pytest.approx(analysis.scoreboard(partial_study.results())["f1"][1] / 3)
    assert analysis.compare(results, "full", "partial")["f1_difference"].item() == pytest.approx(full_f1 - partial_f1)
    points = analysis.points_lost(results).query("model == 'partial'").set_index("kind")["points"]
    assert (points.sum(), points["no prediction"]) == pytest.approx((100 - partial_f1, 100 * 80 / 120))
    assert len(analysis.disagreements(analysis.pair(results, "full", "partial"))) == 80
    for row in analysis.threshold_sweep(results, "partial").itertuples():
        scores = analysis.scoreboard(analysis.apply_thresholds(results, {"partial": row.threshold}))
        assert scores.loc[1, ["exact", "f1"]].tolist() == pytest.approx([row.exact, row.f1])


def test_results_reject_models_with_no_question_in_common(build_model):
    study = Study.open(DATA, [build_model("a", {"q1"}), build_model("b", {"q2"})])
    with pytest.raises(InputError, match="a, b have no question in common"):
        study.results()
    assert analysis.scoreboard(study.results(missing="skip"))["total"].tolist() == [1, 1]


def test_results_reject_unknown_model_names_and_policies(partial_study):
    with pytest.raises(InputError, match="No model 'ful' here"):
        partial_study.results({"ful": 0.0})
    with pytest.raises(InputError, match="No model 'ful' here"):
        analysis.apply_thresholds(partial_study.results(), {"ful": 0.0})
    with pytest.raises(InputError, match="shared, skip, wrong"):
        partial_study.results(missing="drop")
    assert partial_study.resolve_thresholds({"full": None}) == {"full": None, "partial": 0.0}


@settings(max_examples=3)
@given(examples=st.randoms(use_true_random=True).map(lambda rng: rng.sample(DATA.examples, len(DATA))))
def test_analyses_do_not_depend_on_row_order(build_model, examples):
    shuffled, models = Dataset("shuffled", tuple(examples)), [build_model("a"), build_model("b", seed=1)]
    expected = Study.open(DATA, models).results()
    assert len(analysis.find_slices(expected, "a", min_size=10)) > 0
    assert_same_analyses(Study.open(shuffled, models).results(), expected, "a", "b")
    assert shuffled.sample(30).positions.keys() == DATA.sample(30).positions.keys()


def test_concatenated_studies_equal_one_study(partial_study, build_model):
    full = Study.open(DATA, [build_model("full")]).results()
    partial = Study.open(Dataset("reversed", DATA.examples[::-1]), [build_model("partial", FIRST_IDS)]).results()
    assert_same_analyses(pd.concat([full, partial]), partial_study.results(), "full", "partial")


def test_concatenated_study_of_a_subset_limits_the_shared_questions(partial_study, build_model):
    full = Study.open(DATA, [build_model("full")]).results()
    partial = Study.open(DATA.subset("first", DATA[39::-1]), [build_model("partial")]).results()
    assert_same_analyses(pd.concat([full, partial]), partial_study.results(), "full", "partial", ignored=MISSING_COUNTS)


def test_concatenated_data_sets_with_equal_ids_stay_distinct(build_model):
    other = Dataset("other", tuple(example._replace(context=example.context + " Fog.") for example in DATA))
    models = [build_model("a"), build_model("b")]
    first, second = (Study.open(data, models).results(attributes=False) for data in (DATA, other))
    row = analysis.compare(pd.concat([first, second]), "a", "b").iloc[0]
    assert (row["total"], row["only_a"], row["only_b"]) == (240, 0, 0)
    assert pd.concat([first, second])["passage_key"].nunique() == 60
    with pytest.raises(InputError, match="no question in common"):
        analysis.compare(pd.concat([first.query("model == 'a'"), second.query("model == 'b'")]), "a", "b")
    with pytest.raises(InputError, match="several rows for one question"):
        analysis.compare(pd.concat([first, first]), "a", "b")
    with pytest.raises(InputError, match="attributes=True"):
        analysis.points_lost(first)


def test_scores_kinds_and_disagreements_use_each_question_metric(fake_model):
    data = Dataset(
        "mixed",
        (
            Example("en", "Where?", "The choir meets in the old mill.", (Answer("old mill", 23),)),
            Example("zh", "灯塔在哪里？", "灯塔在北方港口。", (Answer("北方港口", 3),)),
            Example("ko", "등대는 어디에 있나?", "등대는 부산에서 빛난다.", (Answer("부산", 4),)),
        ),
    )
    first = {"en": "old mill", "zh": "港口", "ko": "부산에서"}
    second = {"en": "“old mill”", "zh": "港口。", "ko": "《부산에서》"}
    models = [fake_model(lambda example: first[example.id], "a"), fake_model(lambda example: second[example.id], "b")]
    results = Study.open(data, models).results()
    assert results["f1"][:3].tolist() == pytest.approx([1, 2 / 3, 2 / 3])
    assert results["kind"][:3].tolist() == ["right", "span too short", "span too long"]
    assert results["context_length"][:3].tolist() == [7, 7, 3]
    assert analysis.disagreements(analysis.pair(results, "a", "b"))["id"].tolist() == ["en"]
    assert Study.open(data, models, scorer="squad").results()["f1"][:3].tolist() == [1, 0, 0]


def test_filters_and_groups_read_categories_of_concatenated_studies(build_model):
    halves = (DATA.subset("first", DATA[:60]), DATA.subset("second", DATA[60:]))
    results = pd.concat(Study.open(data, [build_model("a")]).results() for data in halves)
    assert analysis.breakdown(results, "deck")["total"].tolist() == [60, 60]
    assert len(analysis.apply_filters(results, "deck=DECK 1")) == 60
    with pytest.raises(InputError, match="never 'deck 2'"):
        analysis.apply_filters(results, "deck=deck 2")


def test_study_open_passes_columns_to_data_and_prediction_files(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("id,question,context,first,second\n1,Where?,In the old mill.,old mill,mill\n")
    study = Study.open(path, [path], columns={"answer": "first", "prediction": "second"})
    assert study.results(attributes=False)["f1"].tolist() == pytest.approx([2 / 3])
