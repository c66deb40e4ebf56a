import csv
import io
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import analysis
from analysis import Study
from analysis.export.tables import escape_formula, unescape_formula
from qa_data import Answer, Dataset, Example


def read_csv_rows(content):
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def export_single_row(context, gold, prediction, fake_model):
    data = Dataset("one", (Example("1", 'Où, "exactement"?', context, (Answer(gold, context.index(gold)),)),))
    [row] = read_csv_rows(
        analysis.to_csv(analysis.export_frame(Study.open(data, [fake_model(lambda _: prediction)]).results(), data))
    )
    return row


def test_to_csv_preserves_text_and_escapes_formulas(fake_model):
    row = export_single_row("x = −2, −4\nà Zürich", "Zürich", "= −2, −4", fake_model)
    assert [row[key] for key in ("id", "question", "context", "gold_answers", "prediction", "exact", "f1")] == [
        "1", 'Où, "exactement"?', "x = −2, −4\nà Zürich", "Zürich", "'= −2, −4", "0", "0",
    ]  # fmt: skip


def test_export_frame_excerpts_long_passage_around_answers(fake_model):
    filler = "Some words. " * 2_000
    context = export_single_row(f"{filler}GOLD {filler}GUESS {filler}", "GOLD", "GUESS", fake_model)["context"]
    assert len(context) < 5_000
    assert [re.findall("GOLD|GUESS", excerpt) for excerpt in context.split("[…]")] == [[], ["GOLD"], ["GUESS"], []]


@given(st.text("=+-@' \ta1", max_size=5))
def test_escape_formula_disables_formulas_reversibly(text):
    assert not escape_formula(text).lstrip().startswith(tuple("=+-@"))
    assert unescape_formula(escape_formula(text)) == text


@pytest.mark.parametrize(
    ("write_table", "expected_line"),
    [
        (analysis.to_markdown, r"| a\|b \<i\> \$x\_1\$ 5% \\ | 81.78 |"),
        (analysis.to_latex, r"a\textbar{}b \textless{}i\textgreater{} \$x\_1\$ 5\% \textbackslash{} & 81.78 \\"),
    ],
)
def test_markdown_and_latex_escape_cell_text(write_table, expected_line):
    assert (
        expected_line
        in write_table(pd.DataFrame({"name": ["a|b <i>\n$x_1$ 5% \\"], "f1": [81.7752]})).decode().splitlines()
    )


@pytest.mark.parametrize("template", ["202401{:02}", "0{}", "{}.10", "-{}.5", "123456789012345678{:02}", "0.1234567{}"])
def test_export_frame_keeps_user_numbers_as_typed(fake_model, template):
    values = [template.format(index) for index in range(12)]
    data = Dataset("numbers", tuple(Example(value, "When?", "Now.", (), extra={"n": value}) for value in values))
    frame = analysis.export_frame(Study.open(data, [fake_model(lambda _: "")]).results(), data)
    assert [row["data.n"] for row in read_csv_rows(analysis.to_csv(frame))] == values
    for write_table in (analysis.to_markdown, analysis.to_latex):
        assert write_table(frame[["data.n"]]).decode().count(f"{values[3]} ") == 1


@given(st.floats(allow_nan=False))
def test_tables_keep_every_digit_of_user_floats(value):
    frame = pd.DataFrame({"data.n": [value]})
    assert float(read_csv_rows(analysis.to_csv(frame))[0]["data.n"]) == value
    assert float(analysis.to_markdown(frame).decode().splitlines()[2].strip("| ")) == value


@pytest.mark.parametrize("text", ["word " * 8_000, "=🐝" * 12_000], ids=["words", "astral"])
def test_to_csv_limits_cell_length(fake_model, text):
    row = (
        export_single_row(text, text, text, fake_model)
        | read_csv_rows(analysis.to_csv(pd.DataFrame({"other": [text]})))[0]
    )
    assert max(len(cell.encode("utf-16-le")) // 2 for cell in row.values()) <= 32_767
    assert all(row[name].endswith("[…]") for name in ("context", "gold_answers", "prediction", "other"))
