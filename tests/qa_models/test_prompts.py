import pytest

from qa_data import Example, InputError
from qa_models.prompts import describe_template, read_template, render_prompt
from qa_models.specs import parse_spec


def test_render_prompt_keeps_other_braces_and_placeholders_in_inputs():
    prompt = render_prompt('{"a": 1} {passage} {question} {context}', Example("id", "{context}?", "{question}"))
    assert prompt == ('{"a": 1} {question} {context}? {question}', {"passage": 9, "question": 20})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{context}", "has no {question}"),
        (b"{contxt} {question}", "unknown placeholder {contxt}"),
        (b"\xff{question}", "UTF-8"),
        (None, "No prompt file"),
    ],
)
def test_read_template_refuses_invalid_file(tmp_path, content, message):
    if content:
        (tmp_path / "prompt.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_template(tmp_path / "prompt.txt")


def test_read_template_accepts_closed_book_prompt_with_notice(tmp_path):
    (tmp_path / "prompt.txt").write_bytes(b"\xef\xbb\xbfQ: {question}\r\nA:\r\n")
    assert read_template(tmp_path / "prompt.txt") == "Q: {question}\nA:"
    assert "without the passage" in describe_template("{question}")[0]


def test_parse_spec_separates_prompt_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = parse_spec("openai:org/llama:8b,prompt=terse.txt")
    assert (spec.target, spec.default_name) == ("org/llama:8b", "llama:8b (terse)")
    assert spec.resolve_paths() == f"openai:org/llama:8b,prompt={tmp_path / 'terse.txt'}"
