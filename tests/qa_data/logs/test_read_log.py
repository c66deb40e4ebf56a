import gzip
import json
import struct
import tracemalloc
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import qa_data
from qa_data import InputError
from qa_data.io import limits
from qa_data.logs import find_log
from qa_data.logs.prompts import parse_prompt
from qa_data.readers import preview_file
from tests.qa_data.logs import builders
from tests.qa_data.logs.builders import EXAMPLES, FORMAT_NAMES, REPLIES, write_lines, write_log


def list_core_fields(examples):
    return [example[:4] for example in examples]


@pytest.mark.parametrize("format_name", FORMAT_NAMES[:3])
def test_load_reads_questions_and_gold_answers(tmp_path, format_name):
    path = write_log(format_name, tmp_path)
    assert (
        list_core_fields(qa_data.load(path)) == list_core_fields(qa_data.load(tmp_path)) == list_core_fields(EXAMPLES)
    )
    assert [row["reply"] for row in preview_file(path).rows] == REPLIES


@pytest.mark.parametrize("name", ["input.jsonl", "output.jsonl", "."])
def test_load_reads_batch_prompts_as_unlabeled_questions(tmp_path, name):
    builders.write_batch(tmp_path)
    dataset = qa_data.load(tmp_path / name)
    assert [example[1:4] for example in dataset] == [(*example[1:3], None) for example in EXAMPLES]


def test_load_reads_gold_answer_from_batch_metadata(tmp_path):
    request = builders.build_batch_request(
        "a", "", input=builders.format_prompt(EXAMPLES[2]), metadata={"answer": "Ana"}
    )
    assert qa_data.load(write_lines(tmp_path / "requests.jsonl", [request]))[0].gold_texts == ["Ana"]


def test_load_refuses_batch_output_without_input(tmp_path):
    path = write_lines(tmp_path / "output.jsonl", [builders.build_batch_result("q1", "noon")])
    with pytest.raises(InputError, match="no single input file"):
        qa_data.load(path)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: json.dumps(list(map(json.loads, text.splitlines())), indent=2, sort_keys=True).encode(),
        lambda text: text.replace('"filter"', '"perplexity": NaN, "note": "\\ud800", "filter"').encode(),
    ],
    ids=["gzip", "utf-16", "bom-crlf", "array", "nan-surrogate"],
)
def test_load_accepts_resaved_log(tmp_path, encode):
    path = write_log("lm-eval", tmp_path)
    path.write_bytes(encode(path.read_text()))
    assert list_core_fields(qa_data.load(path)) == list_core_fields(EXAMPLES)


def test_load_reads_rewritten_log_again(tmp_path):
    assert len(qa_data.load(write_log("lm-eval", tmp_path))) == 3
    assert len(qa_data.load(write_log("lm-eval", tmp_path, EXAMPLES[:1], REPLIES[:1]))) == 1


def test_load_orders_inspect_samples_as_the_dataset(tmp_path):
    path = builders.write_inspect_eval(tmp_path, builders.build_inspect_samples()[::-1], sample_ids=["q1", "q2", "q3"])
    assert [example.id for example in qa_data.load(path)] == ["q1", "q2", "q3"]


def test_load_reads_passage_from_inspect_metadata(tmp_path):
    sample = builders.build_inspect_sample(EXAMPLES[2], "Ana", input="Who sings?", metadata={"context": "Ana sings."})
    assert list_core_fields(qa_data.load(builders.write_inspect_json(tmp_path, [sample]))) == [EXAMPLES[2][:4]]


def test_load_applies_column_overrides_to_lm_eval_documents(tmp_path):
    doc = {"id": "q3", "question": "Who sings?", "article": "Ana sings.", "answer": "Ana"}
    path = write_lines(tmp_path / "log.jsonl", builders.build_lm_eval_lines(EXAMPLES[2:], ["Ana"], doc=doc))
    with pytest.raises(InputError, match="--column context=NAME"):
        qa_data.load(path)
    raw_paths = {"id": "doc.id", "question": "doc.question", "context": "doc.article", "answer": "doc.answer"}
    for columns in ({"context": "article"}, raw_paths):
        assert list_core_fields(qa_data.load(path, columns=columns)) == [EXAMPLES[2][:4]]


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"choices": ["a", "b"]}, "'bees', which is not question answering on a passage: .* multiple-choice"),
        ({"target": "Yes"}, "class labels"),
        ({"input": "What is 2 + 2?"}, "Logs of other tasks are unsupported"),
        ({"input": 3}, r"does not have the harness's layout .*input"),
    ],
)
def test_load_refuses_other_inspect_task(tmp_path, fields, expected_message):
    with pytest.raises(InputError, match=expected_message):
        qa_data.load(builders.write_inspect_eval(tmp_path, builders.build_inspect_samples(**fields)))


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"doc": {"question": "What is 2 + 2?", "answer": "4"}}, "'bees', which is not .* have no context"),
        ({"filtered_resps": [["-1.0", "False"], ["-2.0", "False"]]}, "not one generated text"),
        ({"doc_id": 0}, "doc_id 0 appears twice"),
    ],
)
def test_load_refuses_other_lm_eval_task(tmp_path, fields, expected_message):
    with pytest.raises(InputError, match=expected_message):
        qa_data.load(write_lines(tmp_path / builders.LM_EVAL_NAME, builders.build_lm_eval_lines(**fields)))


def test_load_refuses_inspect_log_without_samples(tmp_path):
    with pytest.raises(InputError, match=r"status 'error'\) contains no samples"):
        qa_data.load(builders.write_inspect_eval(tmp_path, [], status="error"))


def test_load_limits_total_size_of_zip_members(tmp_path, monkeypatch):
    path = builders.write_inspect_eval(tmp_path, builders.build_inspect_samples(padding="x" * 40_000))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    assert path.stat().st_size < 10_000
    with pytest.raises(InputError, match="over the limit"):
        qa_data.load(path)


def test_load_does_not_decompress_beyond_declared_member_size(tmp_path):
    path = builders.write_inspect_eval(tmp_path, builders.build_inspect_samples(padding="x" * 10_000_000)[:1])
    with zipfile.ZipFile(path) as archive:
        size = archive.infolist()[0].file_size
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", size), struct.pack("<I", 1000)))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="corrupt"):
            qa_data.load(path)
        assert tracemalloc.get_traced_memory()[1] < size / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("format_name", FORMAT_NAMES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_load_raises_only_input_errors_for_damaged_log(tmp_path, format_name, data):
    path = write_log(format_name, tmp_path)
    content = path.read_bytes()
    offset = data.draw(st.integers(0, len(content) - 1))
    path.write_bytes(content[:offset] + data.draw(st.sampled_from([b"", b"0", b"\xff"])) * 2)
    if data.draw(st.booleans()):
        path.write_bytes(path.read_bytes() + content[offset + 2 :])
    try:
        assert len(qa_data.load(path)) <= len(EXAMPLES) + 1
    except InputError as error:
        assert path.name in str(error)


def test_find_log_ignores_rows_with_similar_keys(tmp_path):
    row = {"question": "Which key?", "context": 'The keys "filtered_resps" and "gen_args_0".', "custom_id": "1"}
    row |= {"run_id": "r", "task": "qa", "dataset": "bees", "split": "eval", "response": "key", "status_code": 200}
    assert find_log(write_lines(tmp_path / "rows.jsonl", [row])) is None


def test_find_log_refuses_directory_with_several_logs(tmp_path):
    write_log("inspect-eval", tmp_path), write_log("lm-eval", tmp_path)
    with pytest.raises(InputError, match="several logs"):
        find_log(tmp_path)


@pytest.mark.parametrize(
    "template",
    [
        "Context: {context}\nQuestion: {question}",
        "Read this.\n\nPassage:\n{context}\n\nQuestion:\n{question}\nUse few words.\n\nAnswer:",
        "Question: {question}\nContext: {context}\nAnswer:",
        "Context: Other.\nQuestion: Other?\nAnswer: other\n\nContext: {context}\nQuestion: {question}\nAnswer:",
    ],
)
def test_parse_prompt_recovers_fields(template):
    fields = {"question": "Who sings?", "context": "A study.\nBACKGROUND: Ana sings.\n\nAnswer: unknown."}
    assert parse_prompt(template.format(**fields)) == fields
