import pytest
from hypothesis import given
from hypothesis import strategies as st

import analysis
from analysis import Study
from analysis.equivalence.rules import is_equivalent
from benchmarks.equivalence_agreement import measure_agreement
from qa_data import Answer, Dataset, Example

CONTEXT = (
    "The town lies on both banks of a wide river. Anna Keller built the bridge in 1850. "
    "Tom Baker painted it green some years later, and Joe Smith added lamps."
)


def build_example(gold, context=CONTEXT):
    return Example("1", "What does the record show?", context, (Answer(gold, None),))


@pytest.mark.parametrize(
    ("gold", "text"),
    [
        ("Anna Keller", "The bridge was built by Anna Keller."),
        ("Anna Keller", "Anna Keller built the bridge in 1850."),
        ("Anna Keller", "Keller"),
        ("Anna Keller", "Dr. A. Keller"),
        ("Anna Keller", "Anna Keller, not Tom Baker"),
        ("Anna Keller", "It was not Tom Baker but Anna Keller."),
        ("Anna Keller", "Anna Keller, an engineer"),
        ("Anna Maria Keller", "anna keller"),
        ("Zoë Müller", "Zoe Muller"),
        ("Austin", "Austin, Texas, USA"),
        ("red, green and blue", "blue, red and green"),
        ("tea or coffee", "coffee or tea"),
        ("7", "Seven."),
        ("twenty-one arches", "It has 21."),
        ("1,205", "one thousand two hundred and five"),
        ("1.5 million", "1,500,000"),
        ("1969", "nineteen sixty-nine"),
        ("40%", "forty percent"),
        ("$5", "five dollars"),
        ("3 km", "three kilometres"),
        ("19th century", "the nineteenth century"),
        ("Henry VIII", "Henry the Eighth"),
        ("3 May 1850", "May 3rd, 1850"),
        ("3 May 1850", "1850-05-03"),
        ("23 September 1850", "23/09/1850"),
        ("23 September 1850", "Sept. 23, 1850"),
        ("3 May 1850", "1850"),
        ("1850", "May 3, 1850"),
        ("1914–18", "from 1914 to 1918"),
        ("United Nations", "the U.N."),
        ("UN", "The United Nations"),
        ("steamship", "steam ships"),
        ("not guilty", "He was found not guilty."),
        ("北方港口", "答案是北方港口。"),
    ],
)
def test_is_equivalent_accepts_other_wordings(gold, text):
    assert is_equivalent(text, build_example(gold))


@pytest.mark.parametrize(
    ("gold", "text"),
    [
        ("Anna Keller", "Anna Weller"),
        ("Anna Keller", "Anna Kelly"),
        ("Anna Keller", "It was built by Maria Keller."),
        ("Iceland", "Ireland"),
        ("Niger", "Nigeria"),
        ("Henry VIII", "Henry VII"),
        ("7", "seventy"),
        ("7", "twenty-seven"),
        ("5", "-5"),
        ("1.5 million", "1.5 billion"),
        ("3 km", "3 miles"),
        ("21 arches", "22 arches"),
        ("more than 80", "less than 80"),
        ("3 May 1850", "4 May 1850"),
        ("3 May 1850", "June 1850"),
        ("3 May 1850", "3 May 1851"),
        ("北方港口", "南方港口"),
        ("Anna Keller", CONTEXT),
        ("Anna Keller", f"The passage says: {CONTEXT.upper()}"),
        ("Anna Keller", "Anna Keller or Tom Baker"),
        ("Anna Keller", "Tom Baker and Anna Keller"),
        ("Anna Keller", "Anna Keller, Tom Baker, Joe Smith"),
        ("Anna Keller", "It could be Anna Keller, Tom Baker, or Joe Smith."),
        ("Anna Keller", "It was either Tom Baker or Anna Keller who built it."),
        ("Anna Keller", "The candidates are Tom Baker, Anna Keller and Joe Smith."),
        ("Anna Keller", "1. Tom Baker\n2. Anna Keller"),
        ("Anna Keller", "Maybe Anna Keller. Perhaps Tom Baker."),
        ("1850", "1849, 1850"),
        ("1850", "in 1850 or in 1862"),
        ("Anna Keller", "Not Anna Keller"),
        ("Anna Keller", "I don't think it was built by Anna Keller."),
        ("Anna Keller", "Anna Keller did not build it."),
        ("Anna Keller", "Tom Baker rather than Anna Keller"),
        ("not guilty", "guilty"),
    ],
)
def test_is_equivalent_rejects_wrong_copied_listed_and_negated_answers(gold, text):
    assert not is_equivalent(text, build_example(gold))


TOKENS = st.sampled_from(["one", "hundred", "and", "²", "٣", "1.5", "-", "May", "1/2/2000", "not", ",", ".", "A", "港"])
TEXTS = st.lists(TOKENS | st.text(max_size=3), max_size=6).map(" ".join)


@given(TEXTS, TEXTS)
def test_equivalent_is_binary_and_at_least_exact_match(fake_model, gold, text):
    data = Dataset("one", (build_example(gold),))
    [row] = Study.open(data, [fake_model(lambda _: text)]).results(attributes=False).itertuples()
    assert row.equivalent in (row.exact, 1)


def test_scoreboard_scores_abstentions_as_exact_match_does(fake_model):
    examples = [build_example("Anna Keller")._replace(id=str(index)) for index in range(4)]
    examples[2:] = [example._replace(answers=()) for example in examples[2:]]
    replies = ["She was Anna Keller.", "", "", "Anna Keller"]
    study = Study.open(Dataset("four", tuple(examples)), [fake_model(lambda example: replies[int(example.id)])])
    results = study.results(attributes=False)
    assert (list(results["equivalent"]), analysis.scoreboard(results)["equivalent"].item()) == ([1, 0, 1, 0], 50)


@pytest.mark.parametrize(("name", "min_agreement"), [("nq301", 79), ("evouna", 88)])
def test_equivalent_agrees_with_human_raters(reference_directory, name, min_agreement):
    *_, overall_agreement = measure_agreement(reference_directory / "ratings" / f"{name}.jsonl").values()
    assert overall_agreement >= min_agreement
