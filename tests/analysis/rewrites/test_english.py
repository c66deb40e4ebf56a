import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import rewrites
from qa_data import Answer, Example

PASSAGE = "Flemish weavers built the mill at Orvale in 1850."
RANDOM_NAME = r"Harrington|Kingsley|Preston|Carlisle|Bradford|Dalton|Thornton|Belmont"
ENGLISH_REWRITES = [
    rewrites.add_distractor(),
    rewrites.add_harmless_phrase(),
    rewrites.rename_entity(),
    rewrites.negate_question,
    rewrites.swap_entity(),
    rewrites.swap_number(),
]


def build_example(question, context=PASSAGE, answer="Flemish weavers"):
    return Example("1", question, context, (Answer(answer, context.index(answer)),))


@pytest.mark.parametrize(
    ("question", "expected_sentence"),
    [
        ("Who built the mill at Orvale?", "Edith Marlowe built the mill at NAME."),
        ("When did Orvale build the mill?", "NAME built the mill in 1387."),
        ("In which town was the mill built?", "The rival mill was built in Marlowe Point."),
        ("What does Orvale buy from weavers?", "NAME buys Marlowe Point from weavers."),
        ("How many looms are there in Orvale?", "There are 438 looms in NAME."),
        ("Who are the owners of Orvale?", "Edith Marlowe and Hugh Osterley are the owners of NAME."),
        ("What is the mill made of?", "The rival mill is made of Marlowe Point."),
        ("The mill at Orvale was built by whom?", "The mill at NAME was built by Edith Marlowe."),
        ("Which weavers of Orvale built the mill?", "Marlowe Point built the rival mill."),
    ],
)
def test_add_distractor_states_a_changed_question(question, expected_sentence):
    example = build_example(question)
    rewritten = rewrites.add_distractor()(example)
    assert re.sub(RANDOM_NAME, "NAME", rewritten.context) == f"{PASSAGE} {expected_sentence}"
    assert rewritten.answers == example.answers


@pytest.mark.parametrize(
    ("question", "expected_question"),
    [
        ("Who built the mill?", "Who did not build the mill?"),
        ("When was the mill built?", "When was the mill not built?"),
        ("Where did the weavers first work?", "Where did the weavers not first work?"),
        ("Which town has a mill?", "Which town does not have a mill?"),
        ("Who can build a mill?", "Who cannot build a mill?"),
        ("Who never built a mill?", None),
        ("Who built the mill or the barn?", None),
        ("Wer baute die Mühle?", None),
    ],
)
def test_negate_question_negates_the_main_verb(question, expected_question):
    rewritten = rewrites.negate_question(build_example(question))
    assert (rewritten and (rewritten.question, rewritten.answers)) == (expected_question and (expected_question, ()))


@pytest.mark.parametrize(
    ("rewrite", "question", "context"),
    [
        (rewrites.negate_question, "Who built the mill?", f"{PASSAGE} Masons never built a mill."),
        (rewrites.swap_number(), "Who built the mill after 1850?", PASSAGE),
        (rewrites.swap_number(), "Who ran the mill in 1850?", "Flemish weavers ran the mill until 1850."),
        (rewrites.swap_number(), "Who built the mill in 1851?", PASSAGE),
        (rewrites.swap_entity(), "Who built the mill near Tarnby?", PASSAGE),
        (rewrites.swap_entity(), "Besides the masons of Orvale, who built the mill?", PASSAGE),
        (rewrites.rename_entity(), "Who built the mill at Orvale?", f"{PASSAGE} Orvalians work there."),
        (rewrites.swap_entity(), "Wer baute die Mühle?", "Flemish weavers bauten die Mühle."),
        (rewrites.rename_entity(), "Wer baute die Mühle für Who?", "Flemish weavers bauten die Mühle."),
        (rewrites.swap_number(), "Wer baute sie vor 1850?", "Flemish weavers bauten sie vor 1850."),
    ],
)
def test_rewrite_skips_example_whose_new_gold_is_uncertain(rewrite, question, context):
    assert rewrite(build_example(question, context)) is None


def test_swaps_use_values_that_the_passage_lacks():
    example = build_example("Who built the mill at Orvale in 1850?", f"{PASSAGE} It ran from 1830 to 1900.")
    with_name, with_number = rewrites.swap_entity()(example), rewrites.swap_number()(example)
    assert re.fullmatch(rf"Who built the mill at ({RANDOM_NAME}) in 1850\?", with_name.question)
    assert int(with_number.question[-5:-1]) < 1830
    assert with_name[2:4] == with_number[2:4] == (example.context, ())


def test_rename_entity_changes_question_passage_and_gold():
    renamed = rewrites.rename_entity()(build_example("What was built at Orvale?", answer="mill at Orvale"))
    [name] = re.findall(RANDOM_NAME, renamed.question)
    assert renamed.context == PASSAGE.replace("Orvale", name)
    assert renamed.gold_texts == [f"mill at {name}"]


def test_add_harmless_phrase_has_a_control_of_equal_length(demo):
    for example in demo[:20]:
        negated, control = (rewrites.add_harmless_phrase(is_negated)(example) for is_negated in (True, False))
        if negated or control:
            assert len(negated.question.split()) == len(control.question.split())
            assert ["not" in text.question.lower().split() for text in (negated, control)] == [True, False]
            assert negated.answers == control.answers == example.answers


@pytest.mark.parametrize("rewrite", ENGLISH_REWRITES[:-1])
def test_english_rewrites_keep_gold_offsets_valid(demo, rewrite):
    rewritten = list(filter(None, map(rewrite, demo)))
    assert len(rewritten) >= 10
    assert rewritten == list(filter(None, map(rewrite, demo)))
    assert all(
        example.context[slice(*answer.span)] == answer.text for example in rewritten for answer in example.answers
    )


WORDS = "Who What which When how many much did is has can there the of to Orvale 1850 built mill use not first , ? 's"


@given(st.lists(st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join), min_size=10, max_size=10))
def test_english_rewrites_accept_any_word_order(questions):
    for question in questions:
        example = build_example(question)
        assert all(rewrite(example) != example for rewrite in ENGLISH_REWRITES)
