import numpy as np

from analysis.explanation.attention import get_word_attention, list_linked_words, select_layer_and_head
from qa_models.interface import NULL_TOKEN, AttentionMap, Axis, Explanation, Token

QUESTION, PASSAGE = (Token("the", 0, 3), Token("the", 4, 7)), (NULL_TOKEN, Token("mill", 0, 4))


def test_select_layer_and_head_averages_unselected_dimensions():
    weights = np.arange(6.0).reshape(2, 3, 1, 1)  # (layers, heads, rows, columns)
    attention = AttentionMap("", "", Axis("question", QUESTION[:1]), Axis("passage", PASSAGE[:1]), weights)
    selections = [(None, None), (1, None), (None, 0), (1, 2)]
    assert [select_layer_and_head(attention, *pair).weights.item() for pair in selections] == [2.5, 4, 1.5, 5]


def test_get_word_attention_skips_sentinel_and_keeps_null_token():
    columns = Axis("question", (Token("[sentinel]"), *QUESTION))
    attention = AttentionMap("", "", Axis("passage", PASSAGE), columns, np.array([[0.7, 0.1, 0.2], [0.1, 0.3, 0.6]]))
    explanation = Explanation(PASSAGE, QUESTION, np.ones(2), np.ones(2), (attention,))
    assert list_linked_words(explanation, attention) == list(QUESTION)
    assert list_linked_words(explanation, attention._replace(columns=Axis("passage", PASSAGE))) == []
    assert get_word_attention(attention, QUESTION[1]) == [(NULL_TOKEN, 0.2), (PASSAGE[1], 0.6)]
