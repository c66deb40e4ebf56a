import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_data.text.tokens import tokenize


@given(st.text("ab é\u0301’'.,-()$1\n\t\xa0\u2028中😀", max_size=40), st.booleans())
def test_tokenize_offsets_match_token_text(text, by_character):
    tokens = tokenize(text, by_character)
    assert [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)] == tokens.words
    assert "".join(tokens.words) == "".join(text.split())


def test_tokenize_ignores_extra_whitespace():
    assert tokenize("  Who  built\nit ?").words == tokenize("Who built it?").words == ["Who", "built", "it", "?"]


def test_tokens_map_character_spans_to_tokens_and_sentences():
    tokens = tokenize("Mills grind corn. Rivers turn them.")
    assert tokens.find_covering_tokens(7, 13) == range(1, 3)
    assert tokens.get_character_range(tokens.find_sentence_tokens(25, 29)) == (18, 35)
    assert tokens.get_sentence_ranges() == [(0, 17), (18, 35)]
    assert tokenize("水车很大。它在1850年建成。", by_character=True).get_sentence_ranges() == [(0, 5), (5, 15)]


@pytest.fixture(scope="module")
def default_tokenizer():
    from spacy.lang.en import English

    return English().tokenizer


@given(st.lists(st.sampled_from([*"a1.!(): ", "." * 12, "km/h", "US$", "'s", "°C", "http://a.org/", "word"])))
def test_tokenize_matches_spacy_defaults(default_tokenizer, segments):
    text = "".join(segments)
    assert tokenize(text).words == [token.text for token in default_tokenizer(text) if not token.is_space]


def test_tokenize_splits_punctuation_run_over_the_limit():
    assert tokenize("x" + "!" * 8000).words == ["x", *"!" * 8000]
