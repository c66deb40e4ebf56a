import pytest

import analysis
from analysis import Study
from analysis.results.error_kinds import GENERATED_KINDS, find_answer_span
from qa_data import Answer, Dataset, Example
from qa_models import Prediction, Reply

CONTEXT = "Ice formed in March. The Café Royale’s old harbour terrace opened in May 1850. Ice closed it in 1.5 days."


@pytest.mark.parametrize(
    ("gold", "prediction", "kind"),
    [
        ("May 1850", "may 1850.", "right"),
        (None, "", "right"),
        (None, "March", "answered unanswerable"),
        ("May 1850", "", "abstained on answerable"),
        ("Café Royale", "Café Royale’s", "punctuation or spelling"),
        ("Café Royale", "“Cafe Royale”", "punctuation or spelling"),
        ("harbour terrace", "harbor terrace", "punctuation or spelling"),
        ("May 1850", "May 1851", "not in the passage"),
        ("May 1850", "opened in May 1850", "span too long"),
        ("May 1850", "1850", "span too short"),
        ("old harbour", "harbour terrace", "partly overlapping"),
        ("May 1850", "terrace", "right sentence, wrong span"),
        ("1.5 days", "Ice", "right sentence, wrong span"),
        ("opened in May", "in March", "wrong sentence"),
        ("May 1850", "never", "not in the passage"),
        ("May 1850", "18", "not in the passage"),
        ("Café Royale", "Cafe Loyale", "not in the passage"),
        ("Café Royale", "Cafe Royalle", "punctuation or spelling"),
        ("May 1850", "May eighteen fifty", "punctuation or spelling"),
        ("May 1850", "It was opened to guests in May 1850.", "right but wordy"),
        ("May 1850", "It was not opened in May 1850.", "not in the passage"),
        ("old harbour terrace", "old terrace", "partly overlapping"),
        ("May 1850", "A terrace.", "right sentence, wrong span"),
        ("Café Royale’s old", "Royale ' s old harbour", "partly overlapping"),
        ("May 1850", Prediction("It opened in M", reply=Reply("It opened in M", True)), "cut off"),
        ("May 1850", Prediction("March\nQuestion: W", reply=Reply("March\nQuestion: W", True)), "wrong sentence"),
        ("May 1850", Prediction("May 1850", reply=Reply("May 1850", True)), "right"),
        (None, Prediction("", reply=Reply("", True)), "cut off"),
        (None, "<think>The passage does not say", "cut off"),
    ],
)
def test_classify_error_returns_the_first_matching_kind(fake_model, gold, prediction, kind):
    answers = (Answer(gold, CONTEXT.index(gold)),) if gold else ()
    study = Study.open(Dataset("one", (Example("1", "When?", CONTEXT, answers),)), [fake_model(lambda _: prediction)])
    assert study.results()["kind"].item() == kind


def test_find_answer_span_selects_the_occurrence_nearest_to_the_gold_answer():
    example = Example("1", "?", CONTEXT, (Answer("closed", CONTEXT.index("closed")),))
    assert find_answer_span(example, "ice") == (79, 82)
    assert find_answer_span(example, "Ice", 0) == (0, 3)
    assert find_answer_span(example, "fire") is None


def test_points_lost_lists_generated_kinds_only_if_they_occur(demo, fake_model):
    def generate_reply(example):
        texts = ["It must be " + "".join(example.gold_texts[:1]), "Zanzibar", "<think>"]
        return texts[demo.positions[example.id] % 3]

    results = Study.open(demo, [fake_model(generate_reply)]).results()
    costs = analysis.points_lost(results)
    assert set(GENERATED_KINDS) <= set(costs["kind"])
    assert costs["points"].sum() == pytest.approx(100 - analysis.scoreboard(results)["f1"].item())
    extractive_results = Study.open(demo, [fake_model(lambda example: example.context.split()[3])]).results()
    assert set(GENERATED_KINDS).isdisjoint(analysis.points_lost(extractive_results)["kind"])
