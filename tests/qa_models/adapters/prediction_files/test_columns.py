import pytest

import qa_models
from qa_data import InputError
from qa_data.io.roles import AmbiguousColumnError
from qa_models.adapters.prediction_files import infer_prediction_columns, read_predictions
from tests.qa_models.adapters.prediction_files.helpers import predict_answers, write_files


@pytest.mark.parametrize(
    ("header", "candidates"),
    [
        ("answer,bert_answer", ("answer", "bert_answer")),
        ("answer,model_prediction", ("answer", "model_prediction")),
        ("answer,model", ("answer", "model")),
        ("Answer,gpt4", ("Answer", "gpt4")),
        ("output,predict", ("output", "predict")),
        ("bert_answer,gpt_answer", ("bert_answer", "gpt_answer")),
        ("pred,prediction", ("pred", "prediction")),
    ],
)
def test_ambiguous_prediction_columns_are_refused_until_selected(tmp_path, header, candidates):
    path = write_files(tmp_path, {"a.csv": f"id,{header}\n1,gold,mine\n2,,\n"})
    with pytest.raises(AmbiguousColumnError, match=f"--column prediction={candidates[1]}") as error:
        read_predictions(path)
    assert (error.value.role, error.value.candidates) == ("prediction", candidates)
    assert infer_prediction_columns(path) == {"prediction_id": "id"}
    assert predict_answers(qa_models.load(path, qa_models.Settings(columns={"prediction": candidates[1]}))) == [
        "mine",
        "",
    ]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("id,ground_truth,answer\n1,gold,mine", {}),
        ("id,answers,final_answer,margin\n1,gold,mine,0.5", {}),
        ("id,title,model,answer,f1,is_correct\n1,Bees,bert,mine,0.5,True", {}),
        ("id,answer,bert_answer\n1,gold,mine", {"answer": "answer"}),
        ("id,answer\n1,mine", {"answer": "answer", "id": "absent"}),
        ("id,key,guess\n9,1,mine", {"id": "id", "prediction_id": "key", "prediction": "guess"}),
        ('[{"meta": {"key": 1}, "out": {"best": "mine"}}]', {"id": "meta.key", "prediction": "out.best"}),
        ('[{"id": 1, "a": {"answer": "other"}, "b": {"answer": "mine"}}]', {"prediction": "b"}),
        ('[{"id": 1, "answer": ["mine", "other"]}]', {"prediction": "answer.0"}),
        ('{"1": ["mine", "other"]}', {"prediction": "answer.0"}),
        ('{"1": "mine"}', {"prediction": "column_of_another_file"}),
    ],
)
def test_prediction_column_is_selected(tmp_path, content, columns):
    assert predict_answers(read_predictions(write_files(tmp_path, {"a.txt": content}), columns)) == ["mine", None]


def test_unknown_column_override_lists_the_columns(tmp_path):
    with pytest.raises(InputError, match=r"No column is named 'typo'.*'id', 'prediction'"):
        read_predictions(write_files(tmp_path, {"a.csv": "id,prediction\n1,a\n"}), {"prediction": "typo"})


def test_infer_prediction_columns_returns_dotted_paths(tmp_path):
    path = write_files(
        tmp_path, {"a.json": [{"qid": 1, "prediction": {"answer": "a", "score": 0.5}}], "b.json": {"1": "a"}}
    )
    expected_paths = {"prediction_id": "qid", "prediction": "prediction.answer", "probability": "prediction.score"}
    assert (infer_prediction_columns(path), infer_prediction_columns(tmp_path / "b.json")) == (expected_paths, {})
