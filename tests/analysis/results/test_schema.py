import re
from pathlib import Path

import pandas as pd
import pytest

import analysis
from analysis import Labels, Study
from analysis.results.schema import Presence, get_columns
from qa_data import Dataset, InputError
from qa_models import Prediction, Reply

DTYPE_CHECKS = {
    "bool": pd.api.types.is_bool_dtype,
    "int": pd.api.types.is_integer_dtype,
    "float": pd.api.types.is_float_dtype,
    "number": pd.api.types.is_any_real_numeric_dtype,
    "str": lambda dtype: isinstance(dtype, pd.StringDtype),
    "list": lambda dtype: dtype.type is list,
    "category": lambda dtype: isinstance(dtype, pd.CategoricalDtype),
}
ANALYSES = {
    "scoreboard": analysis.scoreboard,
    "breakdown": lambda results: analysis.breakdown(results, "context_length"),
    "compare": lambda results: analysis.compare(results, "a", "b"),
    "disagreements": lambda results: analysis.disagreements(analysis.pair(results, "a", "b")),
    "points_lost": analysis.points_lost,
    "kind_moves": lambda results: analysis.kind_moves(results, "a", "b"),
    "find_slices": lambda results: analysis.find_slices(results, "a", "b"),
    "best_thresholds": analysis.best_thresholds,
    "reliability": lambda results: analysis.reliability(results, "a"),
    "at_abstention_rate": lambda results: analysis.at_abstention_rate(results, 30),
    "apply_missing_policy": lambda results: analysis.apply_missing_policy(results, "wrong"),
    "apply_filters": lambda results: analysis.apply_filters(results, ["text~a", "word=who", "right@a=no"]),
    "rank_models": analysis.rank_models,
    "score_oracle": analysis.score_oracle,
    "draw_sample": analysis.draw_sample,
}


def predict_with_scores(example):
    reply = Reply(example.context[:5], False, 90, 1, 0.1, 1.0)
    return Prediction(reply.text, 0, 5, 0.5, len(example.question), no_answer_probability=0.2, reply=reply)


@pytest.mark.parametrize("has_gold", [False, True])
@pytest.mark.parametrize("has_attributes", [False, True])
@pytest.mark.parametrize("has_optional_inputs", [False, True])
def test_results_have_exactly_the_columns_of_the_schema(
    demo, fake_model, has_gold, has_attributes, has_optional_inputs
):
    examples = [
        example._replace(
            answers=example.answers if has_gold else None, title="Mills" if has_optional_inputs else "", extra={}
        )
        for example in demo[:10]
    ]
    data = Dataset("ten", tuple(examples))
    model = fake_model(predict_with_scores if has_optional_inputs else lambda _: "mill")
    models = {"group": [model, model], "single": model} if has_optional_inputs else [model]
    results = Study.open(data, models).results(attributes=has_attributes)
    if has_optional_inputs:
        results = Labels(data).attach(results)
    is_present = {
        Presence.ALWAYS: True,
        Presence.GOLD: has_gold,
        Presence.ATTRIBUTES: has_attributes,
        Presence.GOLD_AND_ATTRIBUTES: has_gold and has_attributes,
        Presence.TITLES: has_optional_inputs and has_attributes,
        Presence.PROBABILITIES: has_optional_inputs,
        Presence.REPLIES: has_optional_inputs,
        Presence.LABELS: has_optional_inputs,
        Presence.COPIES: False,
        Presence.SEVERAL_MODELS: has_gold and has_optional_inputs,
        Presence.GROUPS: has_optional_inputs,
        Presence.GOLD_AND_GROUPS: has_gold and has_optional_inputs,
    }
    columns = {name: column for name, column in get_columns().items() if is_present[column.presence]}
    assert sorted(results.columns) == sorted(columns)
    assert [name for name, column in columns.items() if not DTYPE_CHECKS[column.dtype](results[name].dtype)] == []


def test_python_page_lists_the_columns_of_the_schema():
    page = (Path(__file__).parents[3] / "docs" / "python.md").read_text(encoding="utf-8")
    section = page.partition("## Result columns")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \| (.*?) \| (.*?) \|$", section, re.MULTILINE)
    assert rows == [(name, *column) for name, column in get_columns().items()]


@pytest.mark.parametrize("run_analysis", ANALYSES.values(), ids=ANALYSES)
def test_analysis_names_a_missing_column_that_it_needs(demo, fake_model, run_analysis):
    models = [fake_model(predict_with_scores, name) for name in "ab"]
    results = Study.open(demo.subset("ten", demo[:10]), models).results()
    messages = {}
    for name in results.columns:
        try:
            run_analysis(results.drop(columns=name))
        except InputError as error:
            messages[name] = str(error)
    assert "model" in messages
    assert {name: message for name, message in messages.items() if f"'{name}'" not in message} == {}
