"""A generated data set that is large enough for statistical tests."""

import numpy as np
import pytest

from analysis import Study
from qa_data import Answer, Dataset, Example
from qa_models import Prediction

PASSAGE_COUNT = 800
QUESTIONS_PER_PASSAGE = 5
TITLES = [f"Valley {letter}" for letter in "ABCDEFGHIJKL"]
QUESTION_WORDS = ["What", "Which", "Who", "When", "Where", "Why"]
VOCABULARY = [f"{stem}{suffix}" for stem in ("bar", "cor", "dun", "fen", "gal", "hol") for suffix in "aeiou"]
TOPICS = ["population", "harvest", "bridge", "council", "market", "festival", "orchard", "railway", "quarry", "tower"]


def generate_dataset(rng):
    """Return questions whose attributes are independent random draws. A third are unanswerable."""
    examples = []
    for passage_index in range(PASSAGE_COUNT):
        sentences = [
            f"The {' '.join(rng.choice(VOCABULARY, rng.integers(2, 12)))} is lot{passage_index}x{index} here."
            for index in range(QUESTIONS_PER_PASSAGE)
        ]
        context, title = " ".join(sentences), str(rng.choice(TITLES))
        for index in range(QUESTIONS_PER_PASSAGE):
            words = [rng.choice(QUESTION_WORDS), rng.choice(TOPICS), *rng.choice(VOCABULARY, rng.integers(2, 14))]
            gold_text = f"lot{passage_index}x{index} here"
            answers = (Answer(gold_text, context.index(gold_text)),) if rng.random() < 2 / 3 else ()
            examples.append(Example(f"q{len(examples)}", " ".join(words) + "?", context, answers, title))
    return Dataset("generated", tuple(examples))


@pytest.fixture(scope="session")
def generated_study(fake_model, tmp_path_factory):
    """`first` and `second` return only texts. `thresholded` also has no-answer scores, and a threshold of 0."""
    rng = np.random.default_rng(0)
    data = generate_dataset(rng)

    def draw_text(example):
        gold_text = example.gold_texts[0] if example.answers else ""
        return str(rng.choice([gold_text, gold_text[:-5], example.context[:7], ""], p=[0.7, 0.1, 0.1, 0.1]))

    def draw_prediction(example):
        score = rng.normal(-1 if example.answers else 1)
        return Prediction(draw_text(example) or example.context[:7], no_answer_score=score)

    models = [
        fake_model(draw_text, "first"),
        fake_model(draw_text, "second"),
        fake_model(draw_prediction, "thresholded", threshold=0.0),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPANSCOPE_HOME", str(tmp_path_factory.mktemp("home")))
        study = Study.open(data, models)
        study.results()
    return study
