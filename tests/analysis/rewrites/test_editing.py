import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import rewrites
from qa_data import Answer, Example

MILL_EXAMPLE = Example(
    "1",
    "Who built the mill in 1850?",
    "Rain fell. The mill was built by Flemish weavers. It burnt.",
    (Answer("Flemish weavers", 33),),
)
REWRITES = [
    rewrites.keep_answer_sentence,
    rewrites.remove_answer_sentence,
    rewrites.add_typos(),
    rewrites.find_and_replace("the", "a certain"),
    rewrites.find_and_replace("of", ""),
]


@pytest.mark.parametrize("rewrite", REWRITES)
def test_rewrites_keep_gold_offsets_valid(demo, rewrite):
    rewritten = list(filter(None, map(rewrite, demo)))
    assert len(rewritten) > 80
    assert rewritten == list(filter(None, map(rewrite, demo)))
    for example in rewritten:
        assert all(example.context[slice(*answer.span)] == answer.text for answer in example.answers)
        if rewrite is not rewrites.remove_answer_sentence:
            assert bool(example.answers) == bool(demo[demo.positions[example.id]].answers)


@given(
    st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=8),
    st.sampled_from(["x", "a b", "long"]),
    st.data(),
)
def test_find_and_replace_moves_the_gold_answer(words, replacement, data):
    start_index = data.draw(st.integers(0, len(words) - 1))
    end_index = data.draw(st.integers(start_index + 1, len(words)))

    def build_example(tokens):
        start = len(" ".join([*tokens[:start_index], ""])) if start_index else 0
        return Example("1", "a", " ".join(tokens), (Answer(" ".join(tokens[start_index:end_index]), start),))

    expected_example = build_example([replacement if word == "a" else word for word in words])._replace(
        question=replacement
    )
    assert rewrites.find_and_replace("a", replacement)(build_example(words)) == expected_example


def test_rewrites_give_known_results():
    assert rewrites.keep_answer_sentence(MILL_EXAMPLE).context == "The mill was built by Flemish weavers."
    assert rewrites.remove_answer_sentence(MILL_EXAMPLE)[2:4] == ("Rain fell.  It burnt.", ())
    assert rewrites.add_distractor("Cats did.")(MILL_EXAMPLE).context.endswith("It burnt. Cats did.")
    misspelled = rewrites.add_typos()(MILL_EXAMPLE).question
    assert misspelled != MILL_EXAMPLE.question
    assert sorted(misspelled) == sorted(MILL_EXAMPLE.question)
    assert rewrites.find_and_replace("Flemish", r"\1 Dutch", "passage")(MILL_EXAMPLE).gold_texts == [
        r"\1 Dutch weavers"
    ]
    assert rewrites.find_and_replace("mil", "x")(MILL_EXAMPLE) is None
