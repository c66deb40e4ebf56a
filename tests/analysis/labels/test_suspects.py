import pytest

from analysis import Study, find_label_errors
from analysis.labels.suspects import HAS_ANSWER, NO_ANSWER, OTHER_SPAN
from qa_data import Answer, Dataset, InputError
from qa_models import Prediction
from qa_models.groups import ModelGroup


@pytest.fixture(scope="module")
def faults(demo):
    """By id, a faulty example and the reason that describes its fault."""
    answerable = [example for example in demo if example.answers]
    unanswerable = next(example for example in demo if not example.answers)
    last_word = answerable[20].context.split()[-1]
    wrong_span = Answer(last_word, answerable[20].context.rindex(last_word))
    entries = [
        (answerable[10]._replace(answers=()), HAS_ANSWER),
        (answerable[20]._replace(answers=(wrong_span,)), OTHER_SPAN),
        (unanswerable._replace(answers=(Answer(unanswerable.context[:20], 0),)), NO_ANSWER),
    ]
    return {example.id: (example, reason) for example, reason in entries}


@pytest.fixture(scope="module")
def faulty_data(demo, faults):
    return Dataset("faulty", tuple(faults.get(example.id, [example])[0] for example in demo))


def get_true_answer(demo, question_id):
    return next(iter(demo[demo.positions[question_id]].gold_texts), "")


@pytest.fixture
def build_model(demo, fake_model):
    def build(name, error_period, has_confidence=False):
        """The model is wrong on every `error_period`-th question, and less confident there."""

        def predict(example):
            text, is_wrong = get_true_answer(demo, example.id), demo.positions[example.id] % error_period == 5
            text = ("" if text else example.context.split()[2]) if is_wrong else text
            margin = (1 if is_wrong else 4) * (-1 if text else 1)
            return Prediction(text, no_answer_score=margin) if has_confidence else text

        return fake_model(predict, name)

    return build


def test_find_label_errors_ranks_faults_first_and_suggests_the_truth(demo, faults, faulty_data, build_model):
    models = [build_model(name, period) for name, period in (("a", 11), ("b", 13), ("c", 17))]
    results = Study.open(faulty_data, models).results()
    suspects = find_label_errors(results)
    actual = {row.id: (row.reason, row.suggested_answer) for row in suspects.head(4).itertuples()}
    assert actual.items() >= {(key, (reason, get_true_answer(demo, key))) for key, (_, reason) in faults.items()}
    for row in suspects.head(4).itertuples():
        assert row.votes == (results.loc[results["id"] == row.id, "prediction"] == row.suggested_answer).sum()
    assert set(suspects["id"]) <= set(results.loc[~results["right"], "id"])
    assert find_label_errors(results.sample(frac=1, random_state=0)).equals(suspects)
    expected = suspects[suspects["gold_answers"] == ""].reset_index(drop=True)
    assert find_label_errors(results, "answerable=no").equals(expected)
    group = ModelGroup("group", {model.info.name: model for model in models})
    assert find_label_errors(Study.open(faulty_data, [group]).results()).equals(suspects)


def test_find_label_errors_uses_the_confidence_of_a_single_model(faults, faulty_data, build_model):
    def get_worst_rank(has_confidence):
        ids = find_label_errors(Study.open(faulty_data, [build_model("a", 7, has_confidence)]).results())["id"]
        return ids.index[ids.isin(faults)].max()

    assert get_worst_rank(has_confidence=True) == 2 < get_worst_rank(has_confidence=False)


def test_find_label_errors_handles_tiny_and_partial_results(demo, fake_model):
    answerable = Dataset("two", tuple(example for example in demo if example.answers)[:2])
    partial_model = fake_model(lambda example: "" if example is answerable[0] else None)
    suspects = find_label_errors(Study.open(answerable, [partial_model]).results())
    assert suspects[["id", "reason", "model_count"]].to_numpy().tolist() == [[answerable[0].id, NO_ANSWER, 1]]
    unanswerable = Dataset("one", (answerable[0]._replace(answers=()),))
    assert find_label_errors(Study.open(unanswerable, [fake_model(lambda example: "")]).results()).empty
    unlabeled = Dataset("unlabeled", (answerable[0]._replace(answers=None),))
    with pytest.raises(InputError, match="no gold answers"):
        find_label_errors(Study.open(unlabeled, [fake_model(lambda example: "")]).results())
