import json
import math
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_data
import qa_models
from qa_data import Example, InputError
from qa_data.io.roles import AmbiguousColumnError
from qa_models import Settings
from qa_models.adapters.prediction_files import infer_prediction_columns
from qa_models.interface import NoOverlapError, Reply
from tests.qa_data.logs import builders
from tests.qa_data.logs.builders import EXAMPLES, FORMAT_NAMES, REPLIES, write_lines, write_log


def predict_texts(path, examples=EXAMPLES, **columns):
    model = qa_models.load(path, Settings(columns=columns))
    return [prediction and prediction.reply.text for prediction in model.predict(examples)]


@pytest.mark.parametrize("format_name", FORMAT_NAMES)
def test_log_joins_to_dataset_to_itself_and_to_other_ids(tmp_path, format_name):
    path = write_log(format_name, tmp_path)
    renamed = [example._replace(id=f"other-{example.id}") for example in reversed(EXAMPLES)]
    assert predict_texts(path) == predict_texts(tmp_path) == predict_texts(path, qa_data.load(path)) == REPLIES
    assert predict_texts(path, renamed) == REPLIES[::-1]


@given(
    format_name=st.sampled_from(FORMAT_NAMES),
    rows=st.lists(st.tuples(st.text("ab \n'é", min_size=1, max_size=90), st.text(max_size=20)), min_size=1, max_size=6),
    data=st.data(),
)
def test_log_returns_each_reply_for_its_question(format_name, rows, data):
    examples = [Example(str(index), f"Question {index}?", context, ()) for index, (context, _) in enumerate(rows)]
    replies = [reply for _, reply in rows]
    order = data.draw(st.permutations(range(len(rows))))
    renumbered = [examples[index]._replace(id=str(new_index)) for new_index, index in enumerate(order)]
    with tempfile.TemporaryDirectory() as directory:
        path = write_log(format_name, Path(directory), examples, replies)
        assert predict_texts(path, renumbered) == [replies[index] for index in order]


def test_inspect_reply_has_usage_and_harness_f1(tmp_path):
    content = [{"type": "reasoning", "reasoning": "Think."}, {"type": "text", "text": "Ana sings"}]
    path = builders.write_inspect_eval(tmp_path, [builders.build_inspect_sample(EXAMPLES[2], content, "max_tokens")])
    model = qa_models.load(path)
    assert model.predict(EXAMPLES)[2].reply == Reply("Ana sings", True, 20, 3, 0.25, 0.67)
    assert (model.info.name, model.info.is_generative) == ("tiny", True)
    assert "exact 0.00, f1 67.00" in model.review(EXAMPLES)[-1]
    assert qa_models.load(path.rename(tmp_path / "baseline.eval")).info.name == "baseline"


@pytest.mark.parametrize(
    "fields",
    [
        {"error": {"message": "HTTP 429"}},
        {"invalidation": {"author": "me"}},
        {"output": {"choices": [], "completion": ""}},
        {"output": {"choices": [{"message": {"content": "Blocked."}, "stop_reason": "content_filter"}]}},
    ],
)
def test_failed_inspect_sample_is_missing(tmp_path, fields):
    samples = builders.build_inspect_samples(["noon", "unanswerable", ""])
    samples[1] |= fields
    path = builders.write_inspect_json(tmp_path, samples)
    assert predict_texts(path) == ["noon", None, ""]
    assert "Counted 1 sample that failed or returned no text as missing." in qa_models.load(path).review(EXAMPLES)
    assert len(qa_data.load(path)) == 3


def test_unfinished_inspect_log_uses_last_member_of_a_name(tmp_path):
    samples = [builders.build_inspect_sample(EXAMPLES[0], reply) for reply in ("first", "retry")]
    path = builders.write_inspect_eval(tmp_path, samples, "_journal/start.json", status="started")
    assert predict_texts(path) == ["retry", None, None]
    assert "status is 'started'" in qa_models.load(path).review(EXAMPLES)[0]


@pytest.mark.parametrize("write", [builders.write_inspect_eval, builders.write_inspect_json])
def test_epochs_that_differ_are_a_group_unless_one_is_selected(tmp_path, write):
    path = write(tmp_path, builders.build_inspect_samples() + builders.build_inspect_samples("xyz", epoch=2))
    runs = qa_models.load(path).runs
    assert {name: [prediction.text for prediction in run.predict(EXAMPLES)] for name, run in runs.items()} == {
        "epoch_1": REPLIES,
        "epoch_2": list("xyz"),
    }
    assert infer_prediction_columns(path) == {}
    assert predict_texts(path, prediction="epoch_2") == list("xyz")
    with pytest.raises(InputError, match="No column is named 'epoch_3'"):
        predict_texts(path, prediction="epoch_3")
    assert len(qa_data.load(path)) == 3


def test_single_epoch_log_accepts_only_first_epoch(tmp_path):
    path = write_log("inspect-eval", tmp_path)
    assert predict_texts(path, prediction="epoch_1") == REPLIES
    with pytest.raises(InputError, match="No column is named 'epoch_2'"):
        predict_texts(path, prediction="epoch_2")


def test_equal_epochs_are_one_run(tmp_path):
    samples = builders.build_inspect_samples() + builders.build_inspect_samples(epoch=2)
    model = qa_models.load(builders.write_inspect_eval(tmp_path, samples))
    assert "have equal replies" in model.review(EXAMPLES)[0]


def test_lm_eval_filters_that_differ_need_a_selection(tmp_path):
    lines = builders.build_lm_eval_lines() + builders.build_lm_eval_lines(replies="xyz", filter="strict-match")
    path = write_lines(tmp_path / "log.jsonl", lines)
    with pytest.raises(AmbiguousColumnError):
        qa_models.load(path)
    assert predict_texts(path, prediction="strict-match") == list("xyz")


def test_lm_eval_score_gives_no_credit_for_unanswerable(tmp_path):
    model = qa_models.load(write_log("lm-eval", tmp_path))
    predictions = model.predict(EXAMPLES)
    assert [prediction.reply.harness_score for prediction in predictions] == pytest.approx([1, 0, 2 / 3])
    assert (predictions[0].no_answer_probability, model.info.threshold) == (pytest.approx(math.exp(-0.5)), None)


def test_numbered_samples_of_other_task_do_not_join_by_id(tmp_path):
    sample = builders.build_inspect_sample(EXAMPLES[0], "4", id=1, input="What is 2 + 2?")
    model = qa_models.load(builders.write_inspect_eval(tmp_path, [sample]))
    with pytest.raises(NoOverlapError, match="a log of the task 'bees', has no question in common"):
        model.review([EXAMPLES[0]._replace(id="1")])


def test_batch_failures_are_missing(tmp_path):
    expired = {"id": "batch_req_2", "custom_id": "q2", "response": None, "error": {"code": "batch_expired"}}
    rejected = builders.build_batch_result("q3", "", status_code=429, error={"message": "Rate limit"})
    path = write_lines(
        tmp_path / "output.jsonl", [expired, rejected, builders.build_batch_result("q1", "no", "length")]
    )
    model = qa_models.load(path)
    assert [prediction and prediction.reply for prediction in model.predict(EXAMPLES)] == [
        Reply("no", True, 20, 3),
        None,
        None,
    ]
    write_lines(tmp_path / "retry.jsonl", [builders.build_batch_result("q3", "Ana")])
    assert predict_texts(tmp_path) == ["no", None, "Ana"]
    write_lines(tmp_path / "other.jsonl", [builders.build_batch_result("q1", "noon")])
    with pytest.raises(InputError, match="'q1' has more than one reply"):
        qa_models.load(tmp_path)


def test_batch_reply_without_text_is_missing_unless_truncated(tmp_path):
    results = [builders.build_batch_result("q1", None, "length"), builders.build_batch_result("q2", None, "tool_calls")]
    assert predict_texts(write_lines(tmp_path / "output.jsonl", results)) == ["", None, None]


def test_batch_reads_responses_and_completions_endpoints(tmp_path):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "noon"}]}
    output = [{"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Think."}]}, message]
    results = [
        builders.build_batch_result("q1", "", output=output, incomplete_details={"reason": "max_output_tokens"}),
        builders.build_batch_result("q3", "", choices=[{"text": "Ana", "finish_reason": "stop"}]),
    ]
    first, _, third = qa_models.load(write_lines(tmp_path / "output.jsonl", results)).predict(EXAMPLES)
    assert (first.reply, third.reply) == (Reply("noon", is_truncated=True), Reply("Ana"))


def test_batch_refuses_embeddings_and_input_alone(tmp_path):
    builders.write_batch(tmp_path)
    with pytest.raises(InputError, match="contains no replies"):
        qa_models.load(tmp_path / "input.jsonl")
    path = write_lines(tmp_path / "output.jsonl", [builders.build_batch_result("q1", "", data=[{"embedding": [0.1]}])])
    with pytest.raises(InputError, match="no generated text"):
        qa_models.load(path)


def test_batch_joins_free_form_prompt_after_few_shot_example(tmp_path):
    def format_example(example):
        return (
            f"<p>{EXAMPLES[0].context}</p> {EXAMPLES[0].question} noon <p>{example.context}</p> {example.question} Go."
        )

    assert predict_texts(builders.write_batch(tmp_path, format_example=format_example)) == REPLIES


def test_batch_refuses_two_replies_to_one_question(tmp_path):
    with pytest.raises(InputError, match="2 samples whose replies differ"):
        predict_texts(builders.write_batch(tmp_path, EXAMPLES[:1] * 2, ["noon", "dusk"]))


def test_batch_does_not_guess_between_input_files(tmp_path):
    path = builders.write_batch(tmp_path)
    write_lines(tmp_path / "other.jsonl", [builders.build_batch_request(f"request-{index}", "?") for index in range(3)])
    assert predict_texts(path) == REPLIES
    with pytest.raises(NoOverlapError, match="in a directory of their own"):
        qa_models.load(path.rename(tmp_path / "replies.jsonl")).review(EXAMPLES)


def test_predictions_file_takes_precedence_in_directory(tmp_path):
    write_log("inspect-eval", tmp_path)
    for name, content in (("predictions.json", {"q1": "dusk"}), ("null_odds.json", {"q1": -1.5})):
        (tmp_path / name).write_text(json.dumps(content))
    assert qa_models.load(tmp_path).predict(EXAMPLES)[0].text == "dusk"


@pytest.mark.parametrize(("pattern", "expected_harness_f1"), [("*.eval", 79.84), ("samples_*.jsonl", 31.86)])
def test_reference_logs_give_official_scores(reference_directory, dev, pattern, expected_harness_f1):
    from analysis import Study, scoreboard

    [path] = (reference_directory / "logs").glob(pattern)
    expected_scores = json.loads((reference_directory / "logs" / "expected.json").read_bytes())
    for data in (dev, path):
        [scores] = scoreboard(Study.open(data, [path]).results(attributes=False)).to_dict("records")
        assert {name: scores[name] for name in expected_scores} == pytest.approx(expected_scores)
        assert scores["harness_score"] == pytest.approx(expected_harness_f1, abs=0.005)
