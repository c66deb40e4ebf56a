import re
import string
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_data.metrics import (
    KORQUAD,
    METRICS_BY_NAME,
    MLQA_METRICS,
    OFFICIAL,
    PER_CHARACTER,
    compute_threshold_curve,
    find_best_threshold,
)

texts = st.lists(st.sampled_from(["an", "the", "The", "cat", "cats", "1,000", "x_y", *"aÉé.-–‘\t\xa0"]), max_size=5)
answers = st.builds(str.join, st.sampled_from([" ", ""]), texts)


def compute_reference_scores(prediction, golds):
    def tokenize(text):
        unpunctuated = "".join(character for character in text.lower() if character not in string.punctuation)
        return re.sub(r"\b(a|an|the)\b", " ", unpunctuated).split()

    def compute_f1(first, second):
        if not first or not second:
            return float(first == second)
        common_count = (Counter(first) & Counter(second)).total()
        return common_count and 2 / (len(first) / common_count + len(second) / common_count)

    gold_tokens = [tokenize(gold) for gold in golds if tokenize(gold)] or [[]]
    return float(tokenize(prediction) in gold_tokens), max(
        compute_f1(tokenize(prediction), gold) for gold in gold_tokens
    )


@given(answers, st.lists(answers, max_size=3))
def test_official_metric_matches_the_reference_implementation(prediction, golds):
    assert OFFICIAL.score(prediction, golds) == pytest.approx(compute_reference_scores(prediction, golds))


@pytest.mark.parametrize(
    ("prediction", "golds", "scores"),
    [
        ("The Cat.", ["cat"], (1, 1)),
        ("cat cat dog", ["cat dog bird"], (0, 2 / 3)),
        ("‘cat’", ["cat"], (0, 0)),
        ("the", [], (1, 1)),
        ("", ["."], (1, 1)),
        (".", [".", "cat"], (0, 0)),
    ],
)
def test_official_metric_gives_known_scores(prediction, golds, scores):
    assert OFFICIAL.score(prediction, golds) == pytest.approx(scores)


def test_per_character_metric_counts_characters():
    assert PER_CHARACTER.score("北京大学。", ["北京"]) == pytest.approx((0, 2 / 3))
    assert PER_CHARACTER.score("《1999 年》", ["1999年"]) == (1, 1)


@pytest.mark.parametrize(
    ("metric", "prediction", "gold", "expected"),
    [
        (KORQUAD, "1893년에", "1893년", (0, 10 / 11)),
        (KORQUAD, "《부산》", "부산", (1, 1)),
        (KORQUAD, "부산 항구", "부산항구", (0, 1)),
        (KORQUAD, "the 부산", "부산", (0, 4 / 7)),
        (MLQA_METRICS["en"], "‘the cat’", "cat", (1, 1)),
        (MLQA_METRICS["de"], "„die Mühle“", "eine Mühle", (1, 1)),
        (MLQA_METRICS["de"], "the Mühle", "Mühle", (0, 2 / 3)),
        (MLQA_METRICS["es"], "¿el molino?", "un molino", (1, 1)),
        (MLQA_METRICS["vi"], "chiếc thuyền", "thuyền", (1, 1)),
        (MLQA_METRICS["ar"], "الكتاب", "كتاب", (1, 1)),
        (MLQA_METRICS["zh"], "港口。", "北方港口", (0, 2 / 3)),
    ],
)
def test_benchmark_metrics_give_known_scores(metric, prediction, gold, expected):
    assert metric.score(prediction, [gold]) == pytest.approx(expected)


korean_answers = st.text("부산에서항구등대년일 18a(‘’.", min_size=1, max_size=30).map(lambda text: text + "섬")


@given(korean_answers, korean_answers)
def test_korquad_metric_counts_characters_and_matches_words(prediction, gold):
    def normalize(text):
        return " ".join(re.sub("[(‘’]", " ", text).replace(".", "").split())

    first, second = (Counter(normalize(text).replace(" ", "")) for text in (prediction, gold))
    f1 = 2 * (first & second).total() / (first + second).total()
    assert KORQUAD.score(prediction, [gold]) == pytest.approx((float(normalize(prediction) == normalize(gold)), f1))


@given(st.sampled_from(list(METRICS_BY_NAME.values())), answers | korean_answers, answers | korean_answers)
def test_metrics_are_symmetric_and_bounded(metric, first, second):
    exact, f1 = metric.score(first, [second])
    assert 0 <= exact <= f1 <= 1
    assert exact == metric.is_exact_match(first, second)
    assert metric.score(second, [first]) == (exact, f1)


@given(st.lists(st.tuples(st.integers(-3, 3), st.floats(0, 1), st.booleans()), min_size=1, max_size=20))
def test_compute_threshold_curve_matches_rescoring_at_every_threshold(rows):
    scores, answered, abstained = np.array(rows, float).T

    def compute_total(threshold):
        return np.where(scores > threshold, abstained, answered).sum()

    thresholds, totals = compute_threshold_curve(scores, answered, abstained)
    assert totals == pytest.approx([compute_total(threshold) for threshold in thresholds])
    assert find_best_threshold(scores, answered, abstained)[1] * len(rows) == pytest.approx(
        max(map(compute_total, range(-4, 4))), abs=1e-8
    )
