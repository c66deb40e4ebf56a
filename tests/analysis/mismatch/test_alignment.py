import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.mismatch.alignment import MISMATCHES, align_question
from analysis.mismatch.antonyms import get_antonyms
from analysis.mismatch.sentences import MAX_SENTENCE_WORDS
from analysis.mismatch.words import classify_word, split_sentences, split_words
from benchmarks.mismatch_agreement import measure_agreement

PASSAGE = (
    "Mara Quill opened the largest mill of the valley in 1871. The ferry does not carry grain in winter. "
    "Twenty-five weavers were employed by the guild. Tom Arden built the granary with 3 floors and 12 windows."
)
TEXTS = st.text("ab AB.?\n1,-'桥。é\u0301İ") | st.text()


def get_text(text, span):
    return span and text[slice(*span)]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("When did Mara Quill open the largest mill?", ("none", None, None)),
        ("Which group employed 25 weavers?", ("none", None, None)),
        ("What doesn't the ferry carry in winter?", ("none", None, None)),
        ("WHO OPENED THE LARGEST MILL?", ("none", None, None)),
        ("Who never opened the largest mill?", ("negation", "never", None)),
        ("What carries grain in winter?", ("negation", None, "not")),
        ("Who opened the smallest mill?", ("antonym", "smallest", "largest")),
        ("How many weavers were unemployed?", ("antonym", "unemployed", "employed")),
        ("Who opened the largest mill in 1817?", ("number", "1817", "1871")),
        ("Who employed thirty weavers?", ("number", "thirty", "Twenty-five")),
        ("Who built the granary with 12 floors?", ("number", "12", "3")),
        ("When did Mara Lind open the largest mill?", ("entity", "Lind", "Quill")),
        ("Who opened the largest granary of the valley?", ("entity", "granary", "mill")),
        ("When did Marra Quill open the largest mill?", ("other", None, None)),
        ("Who painted the largest mill?", ("other", None, None)),
    ],
)
def test_align_question_names_the_mismatch_and_its_words(question, expected):
    alignment = align_question(question, PASSAGE)
    evidence = get_text(question, alignment.question_evidence), get_text(PASSAGE, alignment.passage_evidence)
    assert (alignment.mismatch, *evidence) == expected


def test_align_question_reports_the_sentence_and_its_overlap():
    question = "Who painted the granary windows slowly?"
    alignment = align_question(question, PASSAGE)
    assert get_text(PASSAGE, alignment.sentence).startswith("Tom Arden built")
    assert [get_text(question, span) for span in alignment.question_spans] == ["painted", "slowly"]
    assert alignment.overlap == 50
    assert align_question("Why do comets glow?", PASSAGE)[1:3] == (0, None)


@pytest.mark.parametrize(
    ("question", "context", "expected"),
    [
        ("Wer baute das alte Haus am Fluss?", "Anna baute das alte Schloss am Fluss.", "other"),
        ("Wer baute 1817 das Haus?", "Anna baute 1871 das Haus.", "number"),
        ("谁在1817年建桥？", "天气很好。安娜在1871年建桥。", "number"),
    ],
)
def test_align_question_applies_only_the_number_rule_to_other_languages(question, context, expected):
    assert align_question(question, context).mismatch == expected


def test_align_question_splits_a_passage_without_punctuation():
    context = "lorem ipsum " * 5_000 + "copper kettle"
    sentence = get_text(context, align_question("Which copper kettle?", context).sentence)
    assert sentence.endswith("copper kettle")
    assert len(sentence.split()) <= MAX_SENTENCE_WORDS


@given(TEXTS, TEXTS)
def test_align_question_returns_spans_within_the_texts(question, context):
    alignment = align_question(question, context + question[::2])
    start, end = alignment.sentence or (0, 0)
    assert alignment.mismatch in MISMATCHES
    assert 0 <= alignment.overlap <= 100
    assert all(0 <= low < high <= len(question) for low, high in alignment.question_spans)
    assert all(start <= low < high <= end for low, high in alignment.passage_spans)


@given(TEXTS)
def test_split_sentences_and_words_return_ordered_exact_offsets(text):
    ranges, words = split_sentences(text), split_words(text)
    assert "".join("".join(text[start:end].split()) for start, end in ranges) == "".join(text.split())
    assert all(text[word.start : word.end] == word.text for word in words)
    assert all(left.end <= right.start for left, right in pairwise(words))


def test_split_sentences_keeps_abbreviations_and_footnotes():
    text = "Dr. Lind met J. Arden at 3.5 km.[a] It rained."
    assert [get_text(text, span) for span in split_sentences(text)] == [text[:35], "It rained."]


@pytest.mark.parametrize(
    ("word", "other_word", "expected"),
    [
        ("won", "losing", True),
        ("legal", "illegal", True),
        ("careful", "careless", True),
        ("prewar", "war", False),
        ("discover", "cover", False),
        ("large", "big", False),
    ],
)
def test_get_antonyms_is_symmetric_and_ignores_inflection(word, other_word, expected):
    term, other_term = classify_word(word)[0], classify_word(other_word)[0]
    assert (other_term in get_antonyms(term), term in get_antonyms(other_term)) == (expected, expected)


def test_mismatch_agrees_with_annotators_on_held_out_articles(dev, reference_directory):
    reasons = json.loads((reference_directory / "ratings" / "unanswerable-reasons.json").read_bytes())
    table = measure_agreement([example for example in dev if example.id in reasons], reasons)
    scores = table[table["half"] == "held out"].set_index("reason")["f1"]
    for reason, minimum in {"negation": 0.85, "number": 0.65, "entity": 0.5, "antonym": 0.4}.items():
        assert scores[reason] >= minimum, reason
