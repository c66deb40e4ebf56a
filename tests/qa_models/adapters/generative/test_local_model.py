import json
from itertools import takewhile

import numpy as np
import pytest
import torch

import qa_models
from qa_data import Example, InputError
from qa_models import Settings
from tests.qa_models.adapters.transformer.helpers import LONG_EXAMPLE, SHORT_EXAMPLE, save_tiny_model, transformers

MAX_TOKENS = 6
EXAMPLES = [SHORT_EXAMPLE, Example("shorter", "who?", "bo."), Example("longer", "what is it?", "a big red cup of tea.")]
CHAT_TEMPLATE = "[CLS]{{ messages[0].content }}{% if add_generation_prompt %}[SEP]{% endif %}"
SEQ2SEQ_CONFIG = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 0}


def save_generator(directory, model_type="llama"):
    if model_type == "t5":
        return save_tiny_model(directory, "t5", transformers.AutoModelForSeq2SeqLM, config=SEQ2SEQ_CONFIG)
    return save_tiny_model(directory, model_type, transformers.AutoModelForCausalLM)


def load_generator(directory, prompt="{context} {question}"):
    return qa_models.load(f"hf:{directory}", Settings(MAX_TOKENS, "fp32", prompt=prompt))


@pytest.fixture
def chat_directory(tmp_path):
    (save_generator(tmp_path / "chat") / "chat_template.jinja").write_text(CHAT_TEMPLATE)
    return tmp_path / "chat"


@pytest.mark.parametrize("model_type", ["llama", "gpt2", "t5"])
def test_batched_replies_and_attention_equal_unbatched_greedy_generation(tmp_path, model_type):
    directory = save_generator(tmp_path / "tiny", model_type)
    auto_class = transformers.AutoModelForSeq2SeqLM if model_type == "t5" else transformers.AutoModelForCausalLM
    network = auto_class.from_pretrained(directory, attn_implementation="eager")
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    stored = {"do_sample": True, "temperature": 5.0, "repetition_penalty": 9.0}
    (directory / "generation_config.json").write_text(json.dumps(network.generation_config.to_diff_dict() | stored))
    model = load_generator(directory)
    for example, prediction in zip(EXAMPLES, model.predict(EXAMPLES), strict=True):
        ids = torch.tensor([tokenizer(f"{example.context} {example.question}")["input_ids"]])
        output = network.generate(ids, max_new_tokens=MAX_TOKENS, output_attentions=True, return_dict_in_generate=True)
        reply_ids = output.sequences[0, 1 if model_type == "t5" else ids.shape[1] :]
        expected_text = tokenizer.decode(reply_ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        is_truncated = reply_ids[-1].item() != network.generation_config.eos_token_id
        assert prediction.reply[:4] == (expected_text, is_truncated, ids.shape[1], len(reply_ids))

    passage_map, question_map = model.explain(example).maps
    assert [token.text for token in question_map.columns.tokens] == ["what", "is", "it", "?"]
    assert [example.context[token.start : token.end] for token in passage_map.columns.tokens][1:3] == ["big", "red"]
    steps = output.cross_attentions if model_type == "t5" else output.attentions
    # The attention of each step to "a", the token after [CLS]: (steps, layers, heads).
    expected = np.array([[layer[0, :, -1, 1].numpy() for layer in step] for step in steps])
    next_subwords = tokenizer.convert_ids_to_tokens(reply_ids[1:])
    first_word_length = 1 + len(list(takewhile(lambda subword: subword.startswith("##"), next_subwords)))
    np.testing.assert_allclose(passage_map.weights[:, :, 0, 0], expected[:first_word_length].mean(axis=0), atol=2e-3)


def test_end_token_from_generation_config_ends_reply(chat_directory):
    vocabulary_ids = list(range(json.loads((chat_directory / "config.json").read_text())["vocab_size"]))
    (chat_directory / "generation_config.json").write_text(json.dumps({"eos_token_id": vocabulary_ids}))
    model = load_generator(chat_directory)
    [prediction] = model.predict([SHORT_EXAMPLE])
    assert (prediction.text, prediction.reply.is_truncated, prediction.reply.output_tokens) == ("", False, 1)
    assert [token.text for token in model.explain(SHORT_EXAMPLE).maps[0].rows.tokens] == ["[empty reply]"]


def test_chat_template_is_applied_and_hashed(chat_directory):
    model, example = load_generator(chat_directory), Example("id", "a", "b")
    assert model.predict([example])[0].reply.input_tokens == 4
    (chat_directory / "chat_template.jinja").write_text(f"x y {CHAT_TEMPLATE}")
    changed_model = load_generator(chat_directory)
    assert changed_model.predict([example])[0].reply.input_tokens == 6
    assert [token.text for token in changed_model.explain(example).passage] == ["b"]
    other_prompt_model = load_generator(chat_directory, "{question} {context}")
    assert len({loaded.info.fingerprint for loaded in (model, changed_model, other_prompt_model)}) == 3


def test_special_token_in_passage_is_text(chat_directory):
    [prediction] = load_generator(chat_directory).predict([Example("id", "a", "[SEP]")])
    assert prediction.reply.input_tokens == 7  # [CLS] s ##e ##p ] a [SEP]


def test_long_passage_is_truncated_with_notice(chat_directory):
    examples = [LONG_EXAMPLE, SHORT_EXAMPLE, SHORT_EXAMPLE._replace(question=LONG_EXAMPLE.context)]
    model = load_generator(chat_directory)
    truncated, _, missing = model.predict(examples)
    assert (truncated.reply.input_tokens, missing) == (98 - MAX_TOKENS, None)
    assert "for 2 questions" in load_generator(chat_directory).review(examples)[0]
    assert model.review([SHORT_EXAMPLE]) == []
    assert [reply is None for reply in model.generate(["who?", LONG_EXAMPLE.context])] == [False, True]


def test_reply_limit_beyond_context_is_refused(chat_directory):
    with pytest.raises(InputError, match="context of 98 tokens"):
        qa_models.load(f"hf:{chat_directory}", Settings(98)).predict([SHORT_EXAMPLE])
