"""Writes logs in each harness's layout, from invented examples."""

import json
import warnings
import zipfile

from qa_data import Answer, Example

PASSAGE = "Bees dance at noon, and the hive beside the old mill is painted red."
EXAMPLES = [
    Example("q1", "When do bees dance?", PASSAGE, (Answer("at noon", 11), Answer("noon", 14))),
    Example("q2", "When do wasps dance?", PASSAGE, ()),
    Example("q3", "Who sings?", "Ana sings.", (Answer("Ana", 0),)),
]
REPLIES = ["at noon", "unanswerable", "Ana sings"]
INSPECT_NAME = "2027-01-02T03-04-05+00-00_bees_abc"
LM_EVAL_NAME = "samples_bees_2027-01-02T03-04-05.000000.jsonl"


def format_prompt(example):
    return f"Context: {example.context}\nQuestion: {example.question}"


def build_inspect_sample(example, reply, stop_reason="stop", **fields):
    output = {
        "choices": [{"message": {"role": "assistant", "content": reply}, "stop_reason": stop_reason}],
        "usage": {"input_tokens": 20, "output_tokens": 3},
        "time": 0.25,
    }
    is_correct = reply in (example.gold_texts or ["unanswerable"])
    return {
        "id": example.id,
        "epoch": 1,
        "input": format_prompt(example),
        "target": example.gold_texts or "unanswerable",
        "output": output,
        "scores": {"exact": {"value": "C" if is_correct else "I"}, "f1": {"value": 1.0 if is_correct else 0.67}},
        "metadata": {},
    } | fields


def build_inspect_samples(replies=REPLIES, **fields):
    return [build_inspect_sample(example, reply, **fields) for example, reply in zip(EXAMPLES, replies, strict=True)]


def build_inspect_header(status="success", sample_ids=None):
    spec = {"run_id": "r", "task": "bees", "dataset": {"sample_ids": sample_ids}, "model": "acme/tiny"}
    return {"version": 2, "status": status, "eval": spec}


def write_inspect_eval(directory, samples, header_name="header.json", **header_fields):
    path = directory / f"{INSPECT_NAME}.eval"
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD) as archive:
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))
        archive.writestr(header_name, json.dumps(build_inspect_header(**header_fields)))
    return path


def write_inspect_json(directory, samples, **header_fields):
    path = directory / f"{INSPECT_NAME}.json"
    path.write_text(json.dumps(build_inspect_header(**header_fields) | {"samples": samples}, indent=2))
    return path


def write_lines(path, values):
    path.write_text("".join(f"{json.dumps(value)}\n" for value in values))
    return path


def build_lm_eval_lines(examples=EXAMPLES, replies=REPLIES, **fields):
    lines = []
    for index, (example, reply) in enumerate(zip(examples, replies, strict=True)):
        answers = {"text": example.gold_texts, "answer_start": [answer.start for answer in example.answers]}
        line = {
            "doc_id": index,
            "doc": {"id": example.id, "context": example.context, "question": example.question, "answers": answers},
            "filtered_resps": [reply, ["-0.5", "False"]],
            "filter": "none",
            "f1": [{"id": example.id, "prediction_text": reply}, {"id": example.id, "answers": answers}],
        }
        lines.append(line | fields)
    return lines


def build_batch_request(custom_id, prompt, **body):
    body = body or {"messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": prompt}]}
    return {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body}


def build_batch_result(custom_id, reply, finish_reason="stop", status_code=200, **body):
    choice = {"message": {"role": "assistant", "content": reply, "refusal": None}, "finish_reason": finish_reason}
    body = body or {"model": "tiny", "choices": [choice], "usage": {"prompt_tokens": 20, "completion_tokens": 3}}
    response = {"status_code": status_code, "body": body}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": None}


def write_batch(directory, examples=EXAMPLES, replies=REPLIES, format_example=format_prompt):
    """Write an input file and an output file in reverse order, with ids such as `request-0`. Return the latter."""
    requests = [
        build_batch_request(f"request-{index}", format_example(example)) for index, example in enumerate(examples)
    ]
    results = [build_batch_result(f"request-{index}", reply) for index, reply in enumerate(replies)]
    write_lines(directory / "input.jsonl", requests)
    return write_lines(directory / "output.jsonl", reversed(results))


def write_log(format_name, directory, examples=EXAMPLES, replies=REPLIES):
    """`format_name` is one of `FORMAT_NAMES`."""
    if format_name == "batch":
        return write_batch(directory, examples, replies)
    if format_name == "lm-eval":
        return write_lines(directory / LM_EVAL_NAME, build_lm_eval_lines(examples, replies))
    write = write_inspect_eval if format_name == "inspect-eval" else write_inspect_json
    return write(directory, list(map(build_inspect_sample, examples, replies, strict=True)))


FORMAT_NAMES = ("inspect-eval", "inspect-json", "lm-eval", "batch")
