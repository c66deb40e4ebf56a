import pytest

from analysis import Study
from analysis.equivalence.judge import parse_verdict
from benchmarks.mock_chat_server import build_completion, serve_chat
from qa_data import Answer, Dataset, Example, InputError
from qa_models import ModelInfo, Reply, Settings, confirm_requests
from qa_models.metering import UnconfirmedRequestsError
from qa_models.specs import MODEL_KINDS, ModelKind

CONTEXT = "She drove an automobile."
ANSWERS = ["a car", "a red automobile", "her own automobile", "automobile", "", "a car"]
DATA = Dataset(
    "drive",
    tuple(
        Example(
            str(index), f"What did she drive on day {index}?", CONTEXT, (Answer("automobile", 13),) if index < 5 else ()
        )
        for index in range(6)
    ),
)


class FakeJudge:
    info = ModelInfo("referee", fingerprint="v1", questions_per_call=2, is_generative=True)

    def __init__(self):
        self.prompts = []

    def predict(self, examples):
        raise AssertionError("A judge receives prompts.")

    def generate(self, prompts, progress=None):
        self.prompts += prompts
        return [Reply("Yes." if '"a car"' in prompt else "no" if "a red" in prompt else "Hmm") for prompt in prompts]


@pytest.fixture
def judge(monkeypatch):
    fake_judge = FakeJudge()
    monkeypatch.setitem(MODEL_KINDS, "fake", ModelKind(lambda spec, settings: fake_judge, "NAME"))
    return fake_judge


def test_judge_replaces_the_rules_and_is_cached(judge, fake_model):
    model = fake_model(lambda example: ANSWERS[int(example.id)])
    rule_results = Study.open(DATA, [model]).results()
    assert list(rule_results["equivalent"]) == [0, 1, 1, 1, 0, 0]
    for _ in range(2):
        study = Study.open(DATA, [model], Settings(judge="fake:judge"))
        results = study.results()
        assert (list(results["equivalent"]), len(judge.prompts)) == ([1, 0, 1, 1, 0, 0], 3)
        assert results[["exact", "f1"]].equals(rule_results[["exact", "f1"]])
        assert (rule_results["kind"][1], results["kind"][1]) == ("right but wordy", "not in the passage")
        assert "neither yes nor no for 1 answer" in " ".join(study.notices())


def test_judge_is_validated_before_the_model_runs(fake_model):
    model = fake_model(lambda _: "a car")
    with pytest.raises(InputError, match="'bidaf' cannot generate text"):
        Study.open(DATA, [model], Settings(judge="bidaf"))
    assert model.received_example_count == 0


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("**Yes**, it is.", True),
        ("<think>Yes? No?</think>\nAnswer: no", False),
        ("The candidate answer is correct.", True),
        ("Incorrect", False),
        ("Yes or no", None),
        ("Nothing", None),
        ("<think>yes", None),
    ],
)
def test_parse_verdict_reads_the_first_word(reply, expected):
    assert parse_verdict(reply) is expected


def test_judge_on_a_server_needs_confirmation_and_is_paid_once(monkeypatch, fake_model):
    model = fake_model(lambda example: ANSWERS[int(example.id)])
    settings = Settings(judge="openai:referee", max_unconfirmed_requests=0)
    with serve_chat(lambda _request: build_completion("Yes")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "test-key")
        with pytest.raises(UnconfirmedRequestsError, match="3 requests"):
            Study.open(DATA, [model], settings)
        with confirm_requests():
            Study.open(DATA, [model], settings)
        results = Study.open(DATA, [model], settings).results(attributes=False)
    assert (list(results["equivalent"]), len(server.requests)) == ([1, 1, 1, 1, 0, 0], 3)
