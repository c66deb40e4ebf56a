import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import analysis
from analysis import Study
from qa_data import Answer, Dataset, Example, InputError
from qa_models import Prediction, Reply, Settings
from qa_models.abstention import extract_answer, predict_normalized
from qa_models.extraction import TRUNCATED_ANSWER

CONTEXT = "Anna Keller built the bridge in 1850."
REFUSALS = [
    "The passage does not say.",
    "**The provided text doesn’t explicitly mention who paid.** It only names the builder.",
    "I'm sorry, but I cannot answer that from the passage.",
    "Based on the context, there is no information about the cost.",
    "There is not enough information to answer this.",
    "The answer is not in the passage.",
    "The cost of the bridge is not mentioned in the passage.",
    "Not specified.",
    "This information is not provided in the given text.",
    "It is not possible to determine this.",
    "It cannot be determined from the passage.",
    "I don't know who paid.",
    "I don't have enough information.",
    "Unanswerable. The passage only names the builder.",
    "No answer. The passage only names the builder.",
    "The passage discusses the builder, but does not mention the cost.",
    "Anna Keller only built it. Therefore, the question is unanswerable.",
    "<think>Perhaps Anna Keller?</think>\nAnswer: unanswerable",
    "Answer:",
]
ANSWERS = [
    "No",
    "None",
    "Not guilty",
    "An unknown soldier",
    "The answer is Anna Keller.",
    "She did not know the river.",
    "No information technology firms",
    "The text does not allow amendments.",
    "1850. The passage does not say in which month.",
    "The passage does not give the month, but it was built in 1850.",
    "Ratio 3:2",
]
FRAGMENTS = [
    *REFUSALS,
    "<think>",
    "</think>",
    "<answer>",
    "</answer>",
    "Answer:",
    "\nQuestion:",
    "no answer",
    "\n",
    " ",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text("aN1.=", max_size=3), max_size=5).map("".join)
CUSTOM_SETTINGS = Settings(answer_patterns=[r"=(.*)", r"\d+"], no_answer_patterns=["N", "say"])


@pytest.mark.parametrize(
    "reply",
    [
        " Anna Keller\n",
        "Answer: Anna Keller",
        "**Final answer:** Anna Keller",
        "The answer is: Anna Keller",
        "<think>The passage does not say... Answer: Tom</think>\n\nAnna Keller",
        "The template opened this block.</think>Answer: Anna Keller",
        "Anna Keller<think>Check.</think>",
        "<|channel|>analysis<|message|>Tom?<|end|><|start|>assistant<|channel|>final<|message|>Anna Keller",
        "Reasoning: the first words name her.\nAnswer: Anna Keller\nExplanation: see above.",
        "Question: Who built it?\nAnswer: Anna Keller",
        "Anna Keller\n\nQuestion: When?\nAnswer: 1850",
        pytest.param("Anna Keller" + "\nAnswer:" * 5_000, id="repetition"),
        "I conclude <answer>Anna Keller</answer>",
    ],
)
def test_extract_answer_drops_reasoning_and_labels(reply):
    assert extract_answer(reply, CONTEXT) == "Anna Keller"


@pytest.mark.parametrize("reply", REFUSALS)
def test_extract_answer_abstains_on_a_refusal(reply):
    assert extract_answer(reply, CONTEXT) == ""


@pytest.mark.parametrize("reply", ANSWERS)
def test_extract_answer_keeps_an_answer(reply):
    assert extract_answer(reply, CONTEXT) == reply


@hypothesis_settings(max_examples=300)
@given(TEXTS, TEXTS.filter(str.strip), TEXTS, st.sampled_from([Settings(), CUSTOM_SETTINGS]))
def test_extract_answer_keeps_every_span_of_the_passage(before, span, after, settings):
    assert extract_answer(span, before + span + after, settings=settings) == span.strip()


def test_extract_answer_keeps_a_retokenized_span():
    assert extract_answer("the text does n't say", "Oddly, The text doesn't say.") == "the text does n't say"


@hypothesis_settings(max_examples=300)
@given(TEXTS, TEXTS, st.sampled_from([Settings(), CUSTOM_SETTINGS]), st.booleans())
def test_extract_answer_is_idempotent(text, context, settings, is_truncated):
    answer = extract_answer(text, context, None, settings, is_truncated)
    assert extract_answer(answer, context, None, settings) == extract_answer(answer, context) == answer


@pytest.mark.parametrize(
    ("reply", "settings", "expected"),
    [
        ("#### Tom\n#### Anna Keller", Settings(answer_patterns=r"#### (.*)"), "Anna Keller"),
        ("Das steht nicht im Text.", Settings(no_answer_patterns=["nicht im Text"]), ""),
        ("Answer: 1850", Settings(extract_answers=False), "Answer: 1850"),
        (REFUSALS[0], Settings(extract_answers=False), REFUSALS[0]),
        ("unanswerable", Settings(extract_answers=False), ""),
    ],
)
def test_study_applies_extraction_settings_to_cached_replies(fake_model, reply, settings, expected):
    data = Dataset("bridge", (Example("1", "Who?", CONTEXT, (Answer("Anna Keller", 0),)),))
    model = fake_model(lambda _: reply, fingerprint="v1")
    Study.open(data, [model])
    assert (Study.open(data, [model], settings).runs["scripted"].list_answers(None), model.received_example_count) == (
        [expected],
        1,
    )


@pytest.mark.parametrize("pattern", ["(", "", "a|"])
def test_settings_reject_an_invalid_pattern(pattern):
    with pytest.raises(InputError, match="The pattern"):
        Settings(no_answer_patterns=[pattern])


def test_results_keep_the_raw_reply(fake_model):
    outputs = ["Answer: 1850", REFUSALS[0], Prediction("", reply=Reply("", True, 9, 64, 0.5, 0.25)), "1850"]
    data = Dataset("bridge", tuple(Example(str(index), "When?", CONTEXT, (Answer("1850", 32),)) for index in range(4)))
    models = [fake_model(lambda example: outputs[int(example.id)]), fake_model(lambda _: "1850", "extractive")]
    study = Study.open(data, models)
    results = study.results()
    assert list(results["prediction"][:4]) == ["1850", "", TRUNCATED_ANSWER, "1850"]
    assert list(results["reply"].fillna("-")) == [*outputs[:2], "", *"-----"]
    assert (list(results.index[results["is_truncated"]]), results["output_tokens"].sum()) == ([2], 64)
    assert study.runs["scripted"].get_prediction(0) == Prediction("1850", reply=Reply("Answer: 1850"))
    assert analysis.export_frame(results[:2], data)["reply"].tolist() == outputs[:2]
    assert analysis.scoreboard(results)["harness_score"].fillna(-1).tolist() == [25, -1]
    notices = " ".join(study.notices())
    assert all(phrase in notices for phrase in ("Counted 1 refusal ", "Extracted 1 answer ", "cut off 1 answer."))


def test_predict_normalized_rejects_a_failed_request(fake_model):
    with pytest.raises(InputError, match="no reply to 1 of 1 prompt"):
        predict_normalized(fake_model(lambda _: None, is_metered=True), [Example("1", "Who?", CONTEXT)])


def test_extraction_changes_no_published_prediction(reference_study, reference_directory):
    assert "reply" not in reference_study.results(attributes=False)
    path = reference_directory / "predictions" / "llama-3.2-3b-squad2-dev-1000.csv"
    scores = analysis.scoreboard(Study.open(path, [path]).results(attributes=False))
    assert scores[["exact", "f1"]].round(2).to_numpy().tolist() == [[55.40, 62.15]]
