import re
import sys
import textwrap
from pathlib import Path

import pytest

import qa_models
from qa_data import Example, InputError
from qa_models import Explains, Prediction, Span
from qa_models.interface import SupportsAnswerLengths, SupportsReview

PASSAGE = "The mill opened in 1871 and had 40 looms."
EXAMPLES = [Example("when", "When did it open?", PASSAGE), Example("who", "Who built it?", PASSAGE)]
IMPORTS = "import numpy as np; from qa_models.interface import *\n"


@pytest.fixture
def load_source(tmp_path, monkeypatch):
    """Return a function that writes `source` to my_model.py in a new working directory and loads `spec`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry not in ("", ".")])

    def write_and_load(source, spec="my_model:model"):
        (tmp_path / "my_model.py").write_text(textwrap.dedent(source))
        return qa_models.load(f"py:{spec}")

    yield write_and_load
    for name in ("my_model", "my_sibling"):
        sys.modules.pop(name, None)


def build_model_source(expression):
    return f"{IMPORTS}class model:\n    def predict(self, examples): return {expression}\n"


def test_documented_example_runs(load_source):
    page = (Path(__file__).parents[3] / "docs" / "own-models.md").read_text(encoding="utf-8")
    [source] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    [spec] = re.findall(r"spanscope evaluate py:(\S+)", page)
    model = load_source(source, spec)
    assert len(source.splitlines()) == 10
    assert model.predict(EXAMPLES) == [Prediction("1871"), Prediction("")]
    assert (model.info.name, model.info.fingerprint, model.info.threshold) == ("answer", None, None)
    assert not isinstance(model, Explains | SupportsReview | SupportsAnswerLengths)


def test_predict_keeps_none_as_missing_prediction(load_source):
    model = load_source(build_model_source("iter(['', None])"))
    assert model.predict(EXAMPLES) == [Prediction(""), None]
    assert model.info.fingerprint is None


def test_user_model_keeps_info_scores_and_optional_methods(load_source):
    model = load_source(
        IMPORTS
        + textwrap.dedent("""
        class Mill:
            info = ModelInfo("mill", fingerprint="v1", threshold=0.25)
            def predict(self, examples):
                return [Prediction("1871", np.int64(19), 23, 0.5, np.float32(0.5), None, [Span("40", 32, 34)])] * 2
            def explain(self, example, span):
                return Explanation((NULL_TOKEN, Token("mill", *span)), (), np.eye(2)[0], np.eye(2)[1], ())
            def review(self, examples): return [f"Saw {len(examples)}."]
            def answer_lengths(self, answers): return map(len, answers)
        model = Mill()
        """)
    )
    prediction = model.predict(EXAMPLES)[0]
    assert prediction == Prediction("1871", 19, 23, 0.5, 0.5, None, (Span("40", 32, 34),))
    assert (type(prediction.start), type(prediction.no_answer_score)) == (int, float)
    assert (model.info.name, model.info.fingerprint, prediction.answer(model.info.threshold)) == ("mill", "v1", "")
    assert all(isinstance(model, protocol) for protocol in (Explains, SupportsReview, SupportsAnswerLengths))
    assert model.explain(EXAMPLES[0], (4, 8)).passage[1] == ("mill", 4, 8)
    assert (model.review(EXAMPLES), model.answer_lengths(["abc"])) == (["Saw 2."], [3])


def test_user_output_goes_to_standard_error(load_source, capsys):
    load_source("print('loading')\ndef model(question, passage): print('asking')").predict(EXAMPLES[:1])
    assert capsys.readouterr() == ("", "loading\nasking\n")


def test_working_directory_is_on_sys_path_only_during_calls(load_source, tmp_path, monkeypatch):
    (tmp_path / "my_sibling.py").write_text("import sys; ANSWER = sys.path[-1]")
    expected_path = list(sys.path)
    model = load_source("def model(question, passage):\n    import my_sibling\n    return my_sibling.ANSWER")
    assert sys.path == expected_path
    monkeypatch.chdir(tmp_path.parent)
    assert model.predict(EXAMPLES[:1]) == [Prediction(str(tmp_path))]
    assert sys.path == expected_path


@pytest.mark.parametrize(
    ("source", "spec", "message"),
    [
        ("", "my_model", "write py:my_model:answer"),
        ("", "my_model.py:model", "write py:my_model:answer"),
        ("", "no_such_package.module:model", "No module 'no_such_package.module'"),
        ("", "my_model:absent", r"my_model\.py has no 'absent'"),
        ("import no_such_library", "my_model:model", "line 1.\nModuleNotFoundError: .*no_such_library"),
        ("def model(:", "my_model:model", r"SyntaxError: .*my_model\.py, line 1"),
        ("raise SystemExit(2)", "my_model:model", "when it was imported.*\nSystemExit: 2"),
        ("model = 3.5", "my_model:model", "is a float, not a model"),
        ("class model:\n    def __init__(self, size): ...", "my_model:model", "without arguments.*\n.*'size'"),
        ("class model:\n    info = {}\n    predict = list", "my_model:model", "Make it a qa_models.ModelInfo"),
    ],
)
def test_load_reports_cause_of_error(load_source, source, spec, message):
    with pytest.raises(InputError, match=message):
        load_source(source, spec)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import json\ndef model(q, p):\n    json.loads(q)", r"'when', at my_model\.py line 3.\nJSONDecodeError"),
        ("def model(question): ...", "with the question and the passage.*\nTypeError: .*1 positional argument"),
        ("def model(q, p): return {'answer': p}", "a dict for 'when'. Return text"),
        (build_model_source("['1871']"), "1 results for 2 inputs"),
        (build_model_source("'ab'"), "a str from predict. Return a list"),
        (build_model_source("{example.id: '' for example in examples}"), "a dict from predict"),
        (build_model_source("(1 / 0 for _ in examples)"), "line 3.\nZeroDivisionError"),
        (build_model_source("[Prediction(1871)] * 2"), "text must be a str"),
        (build_model_source("[Prediction('1871', 19, 22)] * 2"), r"must equal context\[19:22\]"),
        (build_model_source("[Prediction('1871', 19)] * 2"), "both be integers"),
        (build_model_source("[Prediction('', no_answer_score=np.nan)] * 2"), "finite floats or None, not nan"),
        (build_model_source("[Prediction('', runners_up=('40',))] * 2"), "must contain qa_models.Span"),
    ],
)
def test_predict_reports_cause_of_error(load_source, source, message):
    model = load_source(source)
    with pytest.raises(InputError, match=message) as error:
        model.predict(EXAMPLES)
    assert len(str(error.value).splitlines()) <= 2


@pytest.mark.parametrize(
    ("expression", "message"),
    [("{}", "a dict from explain"), ("Explanation((NULL_TOKEN,), (), np.ones(2), np.ones(2), ())", "do not fit")],
)
def test_explain_rejects_invalid_result(load_source, expression, message):
    model = load_source(build_model_source("[]") + f"    def explain(self, example, span): return {expression}")
    with pytest.raises(InputError, match=message):
        model.explain(EXAMPLES[0])
