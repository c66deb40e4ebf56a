import pytest

from qa_data import Answer, Dataset, Example, InputError

ENGLISH = Example("en", "What does 大河 mean?", "The name of the town, 大河, means great river.")
CHINESE = Example("zh", "灯塔在哪里？", "灯塔在北方港口。")
KOREAN = Example("ko", "등대는 어디에 있나?", "등대(燈臺)는 부산에 있다.")
GERMAN = Example("de", "Wo singt der Chor?", "Der Chor singt in der alten Mühle.")
MOSTLY_LATIN = Example("latin", "型号是什么？", "Korvel Ferry Line Model Seven Deluxe 型号")


def get_metric_names(dataset):
    return [metric.name for metric in dataset.metrics]


def test_metrics_are_selected_per_question():
    dataset = Dataset("mixed", (ENGLISH, CHINESE, KOREAN, GERMAN, MOSTLY_LATIN))
    expected = ["official SQuAD 2.0", "per-character", "KorQuAD", "official SQuAD 2.0", "per-character"]
    assert get_metric_names(dataset) == expected
    assert [Dataset("one", (example,)).metric_name for example in dataset] == expected
    assert [notice[:16] for notice in dataset.metric_notices] == ["2 of 5 questions", "1 of 5 questions"]


def test_metrics_follow_the_passage_for_cross_lingual_questions():
    examples = (GERMAN._replace(question=CHINESE.question), CHINESE._replace(question=GERMAN.question))
    assert get_metric_names(Dataset("cross", examples)) == ["official SQuAD 2.0", "per-character"]


@pytest.mark.parametrize(("scorer", "expected"), [("squad", "official SQuAD 2.0"), ("korquad", "KorQuAD")])
def test_with_scorer_applies_to_every_question_and_subset(scorer, expected):
    default = Dataset("mixed", (ENGLISH, CHINESE, KOREAN))
    dataset = default.with_scorer(scorer)
    assert (dataset.metric_name, dataset.sample(1).metric_name, dataset.metric_notices) == (expected, expected, [])
    assert dataset.gold_fingerprint != default.gold_fingerprint


def test_with_scorer_rejects_unknown_names():
    with pytest.raises(InputError, match="squad, mlqa, korquad"):
        Dataset("one", (ENGLISH,)).with_scorer("mlq")


@pytest.mark.parametrize(
    ("name", "example", "language", "source"),
    [
        ("a.json", GERMAN, "de", "the text"),
        ("a.json", ENGLISH, "en", "the text"),
        ("a.json", CHINESE, "zh", "the text"),
        ("a.json", GERMAN._replace(context="El coro canta en el molino."), "es", "the text"),
        ("dev-context-es-question-de.json", GERMAN, "es", "the file name"),
        ("dev-context-es-question-de.json", GERMAN._replace(extra={"Lang": "vi-VN"}), "vi", "the column 'lang'"),
        ("a.json", GERMAN._replace(extra={"language": "French"}), "other", "the column 'language'"),
    ],
)
def test_mlqa_scorer_states_the_language_and_its_source(name, example, language, source):
    dataset = Dataset(name, (example,)).with_scorer("mlqa").subset("part", [example])
    assert dataset.metric_name == f"MLQA ({language})"
    assert f"{language} for 1 of 1 questions, from {source}" in dataset.metric_notices[0]


def test_mlqa_scorer_ignores_foreign_names():
    names = ENGLISH._replace(id="names", context="Los Molinos and La Vega del Mar border El Faro.")
    spanish = ENGLISH._replace(id="es", context="El coro canta en el molino.")
    english = ENGLISH._replace(context=ENGLISH.context * 4)
    dataset = Dataset("a.json", (english, names, spanish)).with_scorer("mlqa")
    assert get_metric_names(dataset) == ["MLQA (en)", "MLQA (en)", "MLQA (es)"]


@pytest.mark.parametrize(
    ("question", "context", "expected"),
    [
        ("What is old?", "The mill is old.", "42ee7698eaf622c0ae65a98deaccf260"),
        ("어디?", "등대는 부산에 있다.", "0a8593ff47c64c853d8767dea3519e94"),
        ("哪里？", "灯塔在北方港口。", "9661484d0975075e47f230ee7b577296"),
    ],
)
def test_gold_fingerprint_matches_stored_runs(question, context, expected):
    assert Dataset("one", (Example("1", question, context, (Answer(context[:2], 0),)),)).gold_fingerprint == expected
