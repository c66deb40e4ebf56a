import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from analysis import Labels, Study, apply_filters
from analysis.selection import filters
from qa_data import Dataset, Example, InputError


@pytest.fixture
def results(demo_study):
    return demo_study.results()


@pytest.mark.parametrize(
    ("text", "query", "description"),
    [
        ("Answerable = NO", "not answerable", "unanswerable"),
        ("100<=context_length<150", "100 <= context_length < 150", "passage length 100–149 words"),
        ("question-length>9", "question_length > 9", "question length over 9 words"),
        ("question_type=Who|when", "question_type in ('who', 'when')", "question type: Who or when"),
        ("question_type!=what", "question_type != 'what'", "question type: not what"),
        ("overlap=(none)", "not answerable", "word overlap: (none)"),
        ("right=no", "exact == 0", "wrong"),
        ("right@a=no", "row % 3 == 0", "a: wrong"),
        ("right@b=no", "row % 4 == 0 and row % 10 != 9", "b: wrong"),
        ("missing@b=yes", "row % 10 == 9", "b: has no prediction"),
        ("f1<0.5", "f1 < 0.5", "f1 under 0.5"),
        ("f1<50%", "f1 < 0.5", "f1 under 0.5"),
        ("exact=1", "exact == 1", "em 1"),
        ("20%<=overlap<50%", "20 <= overlap < 50", "word overlap 20–49%"),
        ("id=demo-002", "row == 1", "id: demo-002"),
    ],
)
def test_filter_selects_rows_and_has_a_description(results, text, query, description):
    selected = apply_filters(results, text)
    assert len(selected) > 0
    assert selected.index.equals(results.query(query).index)
    assert filters.describe_filter(results, text) == description


def test_text_search_is_literal(results, demo):
    expected_indices = {index for index in range(len(demo)) if "$x$" in demo[index].context}
    assert expected_indices
    assert set(apply_filters(results, "text~$X$")["row"]) == expected_indices
    assert apply_filters(results, "question~.*").empty
    assert len(apply_filters(results, "word=who")) < len(apply_filters(results, "question~wh"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("answerable", "Cannot read"),
        ("colour=red", "No attribute 'colour'"),
        ("context_length>long", "is a number"),
        ("context_length>__import__('os')", "is a number"),
        ("context_length>1,000", "is a number"),
        ("context_length>50%", "is a number"),
        ("f1<50", "from 0 to 1.*write 0.5"),
        ("20<=f1<1", "from 0 to 1"),
        ("overlap<0.4", "from 0 to 100.*Write 40"),
        ("note~why", "Labels.attach"),
        ("answerable=maybe", "yes or no"),
        ("question_type=whence", "can be: what"),
        ("article>3", "not a number"),
        ("right@c=no", "not among those chosen"),
    ],
)
def test_apply_filters_rejects_invalid_filters(results, text, message):
    with pytest.raises(InputError, match=message):
        apply_filters(results, text)


def test_text_search_matches_only_whole_ids(fake_model):
    examples = (
        Example("ab1900cd", "Who?", "A mill."),
        Example("2", "What happened in 1900?", "A mill."),
        Example("3", "When?", "It opened in 1900."),
    )
    results = Study.open(Dataset("three", examples), [fake_model(lambda _: "")]).results()
    assert apply_filters(results, "text~1900")["id"].tolist() == ["2", "3"]
    assert apply_filters(results, "text~AB1900cd")["id"].tolist() == ["ab1900cd"]
    assert apply_filters(results, "id~1900")["id"].tolist() == ["ab1900cd"]


@pytest.mark.parametrize("text", ["note~XYLOPHONE", "text~xylophone"])
def test_search_covers_notes(results, demo, text):
    labels = Labels(demo)
    labels.add(demo[3].id, [], note="A xylophone is meant.")
    assert set(apply_filters(labels.attach(results), text)["id"]) == {demo[3].id}


FILTER_TEXTS = st.builds(
    "{}{}{}{}{}".format,
    st.sampled_from(["", "", "", "0<=", "1.<", "1.2.3<", "-e<", "20%<="]),
    st.sampled_from(["f1", "kind", "right", "text", "word", "tag", "note", "context", "question", "overlap", "e", " "]),
    st.sampled_from(["", "", "@a", "@", "@ "]),
    st.sampled_from(["=", "==", "!=", "<", "<=", ">", "~", "!"]),
    st.lists(st.sampled_from(["nan", "inf", "(none)", "yes", "right", *"@=<>~|1.-e% "]), max_size=2).map("".join),
)


def call_or_get_input_error(function, *arguments):
    try:
        return function(*arguments)
    except InputError as error:
        return error


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(FILTER_TEXTS)
@example("question= =1")
def test_any_filter_is_rejected_with_a_message_or_selects_describes_and_round_trips(results, text):
    mask = call_or_get_input_error(filters.compute_filter_mask, results, text)
    description = call_or_get_input_error(filters.describe_filter, results, text)
    if isinstance(mask, InputError):
        assert str(mask).endswith(".")
        return
    assert (mask.dtype, len(mask)) == (bool, len(results))
    assert isinstance(description, str)
    assert description
    parsed = filters.Filter.parse(text)
    assert filters.Filter.parse(str(parsed)) == parsed
    assert (filters.compute_filter_mask(results, str(parsed)) == mask).all()
