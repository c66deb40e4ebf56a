from pathlib import Path

import pytest

import qa_models
from analysis import Study
from qa_data import InputError
from qa_models import ModelInfo, Prediction, Settings
from qa_models.specs import MODEL_KINDS, ModelKind, describe_spec_syntax, parse_spec


class ConstantModel:
    def __init__(self, spec, settings):
        self.text = spec.target
        self.info = ModelInfo(spec.default_name, max_answer_tokens=settings.max_answer_tokens)

    def predict(self, examples):
        return [Prediction(self.text) for _ in examples]


def test_model_kind_needs_only_one_entry(monkeypatch, demo):
    with pytest.raises(InputError, match="No model 'constant:Paris'"):
        qa_models.load("constant:Paris")
    monkeypatch.setitem(MODEL_KINDS, "constant", ModelKind(ConstantModel, "TEXT"))

    model = qa_models.load("constant:Paris", Settings(max_answer_tokens=3), allow_code=False)
    assert (model.info.max_answer_tokens, model.predict(demo[:1])) == (3, [Prediction("Paris")])
    results = Study.open(demo, ["constant:Paris", "constant:Rome"]).results(attributes=False)
    assert results.value_counts(["model", "prediction"]).loc[lambda counts: counts > 0].to_dict() == {
        ("Paris", "Paris"): len(demo),
        ("Rome", "Rome"): len(demo),
    }
    assert describe_spec_syntax().endswith("hf:NAME, openai:NAME, py:MODULE:OBJECT or constant:TEXT")


def test_load_without_allow_code_rejects_kinds_that_run_code(monkeypatch):
    monkeypatch.setitem(MODEL_KINDS, "constant", ModelKind(ConstantModel, "TEXT", runs_code=True))
    for spec, syntax in [("constant:Paris", "constant:TEXT"), ("py:absent:model", "py:MODULE:OBJECT")]:
        with pytest.raises(InputError, match=f"models run code.*--model {syntax}"):
            qa_models.load(spec, allow_code=False)
    assert describe_spec_syntax(allow_code=False).endswith("hf:NAME or openai:NAME")


@pytest.mark.parametrize(
    ("spec", "prefix", "local_name", "default_name"),
    [
        ("bidaf", "", None, "bidaf"),
        (Path("bidaf"), "", "bidaf", "bidaf"),
        ("~/run", "", "run", "run"),
        ("hf:./run", "hf", "run", "run"),
        ("hf:owner/name", "hf", None, "name"),
        ("hf:", "hf", None, ""),
        ("py:run", "py", None, "run"),
        ("py:package.module:models.best", "py", None, "models.best"),
        ("other:run", "", None, "other:run"),
    ],
)
def test_parse_spec_gives_prefix_path_and_name(tmp_path, monkeypatch, spec, prefix, local_name, default_name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("bidaf", "run"):
        (tmp_path / name).mkdir()
    parsed = parse_spec(spec)
    assert (str(parsed), parsed.prefix, parsed.default_name) == (str(spec), prefix, default_name)
    assert (parsed.local_path and parsed.local_path.resolve()) == (local_name and tmp_path / local_name)
    assert parsed.runs_code == (prefix == "py")


def test_replace_path_keeps_prefix():
    assert [parse_spec(spec).replace_path(Path("copy")) for spec in ("hf:run", "run")] == ["hf:copy", "copy"]


@pytest.mark.parametrize("spec", ["", "absent", "~no-such-user/run"])
def test_load_lists_spec_syntax_for_unknown_model(spec):
    with pytest.raises(InputError, match=f"No model '{spec}'.*py:MODULE:OBJECT.*bidaf"):
        qa_models.load(spec)
