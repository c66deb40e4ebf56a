import pytest

import analysis
from analysis.statistics.causes import build_cause_table, split_abstention_errors
from qa_data import Answer, Dataset, Example, InputError
from qa_models import Prediction
from qa_models.groups import ModelGroup

CONTEXT = "Mara Quill opened the largest mill in 1871."


@pytest.fixture
def study(fake_model):
    gold = (Answer("Mara Quill", 0),)
    cases = [  # The question, its answers, the best span and the no-answer score.
        ("Who opened the largest mill?", gold, "Mara Quill", 1),
        ("Who opened the mill?", gold, "1871", 1),
        ("Who opened a mill?", gold, "", 1),
        ("Who opened the mill in 1871?", gold, "Mara Quill", -1),
        ("Who never opened the mill?", (), "Mara Quill", -1),
        ("Who did not open the mill?", (), "Mara Quill", 1),
        ("Who opened the smallest mill?", (), "Mara Quill", -1),
        ("Who opened the mill in 1817?", (), "Mara Quill", 1),
    ]
    examples = tuple(Example(str(index), case[0], CONTEXT, case[1]) for index, case in enumerate(cases))
    predictions = [Prediction(text, no_answer_score=score) for _, _, text, score in cases]
    model = fake_model(lambda example: predictions[int(example.id)], threshold=0.0)
    return analysis.Study.open(Dataset("mill", examples), [model])


def test_split_abstention_errors_counts_each_mismatch(study):
    frame = split_abstention_errors(study.results())
    assert frame[["kind", "mismatch", "total", "points", "share", "questions", "error_rate"]].values.tolist() == [
        ["answered unanswerable", "negation", 1, 12.5, 50, 2, 50],
        ["answered unanswerable", "antonym", 1, 12.5, 50, 1, 100],
        ["abstained on answerable", "none", 3, 37.5, 100, 4, 75],
    ]
    assert list(build_cause_table(frame).frame["Mismatch"]) == ["negation", "antonym", "none"]


def test_withheld_span_follows_the_threshold_and_is_exported(study):
    results = study.results()
    frame = split_abstention_errors(results, "withheld")
    assert dict(zip(frame["withheld"], frame["total"], strict=True)) == {"right span": 1, "wrong span": 1, "no span": 1}
    exported = analysis.export_frame(results, study.data)
    assert exported["withheld_answer"].tolist()[:4] == ["Mara Quill", "1871", "", ""]
    assert exported["withheld"].notna().tolist() == [True] * 3 + [False] * 5
    assert split_abstention_errors(study.results(2), "withheld")["withheld"].tolist() == ["no span"]


def test_split_abstention_errors_is_empty_without_such_errors(study):
    frame = split_abstention_errors(analysis.apply_filters(study.results(), "right=yes"))
    assert frame.empty
    assert build_cause_table(frame).frame.empty


def test_split_abstention_errors_rejects_kind(study):
    with pytest.raises(InputError, match="already split by kind"):
        split_abstention_errors(study.results(), "kind")


@pytest.mark.parametrize("by", ["mismatch", "withheld", "sentence_overlap"])
def test_split_abstention_errors_sums_to_points_lost_and_selects_its_questions(demo_study, by):
    results = demo_study.results()
    frame = split_abstention_errors(results, by)
    expected = analysis.points_lost(results).set_index(["kind", "model"])["points"]
    for key, points in frame.groupby(["kind", "model"])["points"].sum().items():
        assert points == pytest.approx(expected[key])
    for row in frame.itertuples():
        selected = analysis.apply_filters(results, row.where)
        assert (selected["scored"] & (selected["model"] == row.model)).sum() == row.total


def test_split_abstention_errors_averages_the_runs_of_a_group(study, fake_model):
    runs = {"silent": fake_model(lambda _: ""), "eager": fake_model(lambda _: "Mara Quill")}
    results = analysis.Study.open(study.data, [ModelGroup("pair", runs), fake_model(lambda _: "")]).results()
    frame = split_abstention_errors(results).query("mismatch in ('negation', 'none')")
    assert frame[["model", "total", "points", "error_rate"]].values.tolist() == [
        ["pair", 0, 12.5, 50],
        ["scripted", 0, 0, 0],
        ["pair", 4, 25, 50],
        ["scripted", 4, 50, 100],
    ]
