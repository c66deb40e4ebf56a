import re
import shutil
import subprocess

import pandas as pd
import pytest

from analysis import to_latex
from analysis.export.cells import Count, Score, Table

ASCII_PUNCTUATION = "".join(map(chr, range(33, 127)))
TABLES = {
    "narrow": pd.DataFrame({"Model": ["*a", "[b]"], "F1": [81.5, -2.0]}),
    "empty": pd.DataFrame({"Model": []}),
    "ascii": pd.DataFrame({"Text": [ASCII_PUNCTUATION, "a--b !` \x01\x7f"]}),
    "scripts": pd.DataFrame(
        {"Text": ["Łódź «Wąs» ðþ Việt", "α ≤ 5 € ± 2", "Москва", "北京" * 30, "🐝 e\u0301 \u2060"]}
    ),
    "all characters": pd.DataFrame(
        {
            "Text": [
                "".join(map(chr, range(start, start + 16)))
                for start in (*range(0, 0x400, 16), *range(0x2000, 0x2300, 16))
            ]
        }
    ),
    "long cells": pd.DataFrame(
        {"Question": ["Why do bees dance? " * 400, "W" * 300], "Context": ["x", "MAMMOTH wow " * 40], "F1": [1.0, 0.5]}
    ),
    "wide": pd.DataFrame({"Model": ["a", "b"]} | {f"Answerable {index}": "81.8 (81.0–82.6)" for index in range(30)}),
    "scores": Table(
        pd.DataFrame(
            {"Model": ["a", "b"], "Questions": Count(11_873)}
            | {f"F1 {index}": Score(-88.8, -88.8, 100, True, True, "***", 10.0) for index in range(7)}
        ),
        notes=("50% of <notes> & their_text " * 9,),
        title="A\ntitle",
    ),
    "tall": pd.DataFrame({"Row": range(200)}),
    "tall and wrapped": pd.DataFrame({"Row": range(60), "Question": "When do the bees of the hive dance? " * 6}),
}


def format_table(name):
    return to_latex(TABLES[name]).decode()


def test_to_latex_writes_plain_tabular_for_narrow_table():
    assert format_table("narrow").splitlines() == [
        r"\noindent\begin{tabular}{lr}",
        r"\toprule",
        r"Model & F1 \\",
        r"\midrule",
        r"{*}a & 81.50 \\",
        r"{[}b{]} & -2.00 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


@pytest.mark.parametrize(
    ("text", "expected_source"),
    [
        ("Łódź", "Łódź"),
        ("ą", r"\UnicodeText{ą}{a}"),
        ("α≤", r"$\alpha$$\leq$"),
        ("北", r"\UnicodeText{北}{{[}U+5317{]}}"),
        ("\x01", "{[}U+0001{]}"),
        ("a--b", "a-{}-b"),
    ],
)
def test_to_latex_substitutes_unsupported_characters(text, expected_source):
    source = to_latex(pd.DataFrame({"Text": [text]})).decode()
    assert rf"{expected_source} \\" in source.splitlines()
    assert source.startswith(r"\providecommand{\UnicodeText}") == ("UnicodeText" in expected_source)


def test_to_latex_wraps_text_columns_within_line_width():
    source = format_table("long cells")
    fractions = re.search(r"\{p\{([\d.]+)\\linewidth\}p\{([\d.]+)\\linewidth\}r\}", source).groups()
    assert 0.7 < sum(map(float, fractions)) < 1
    assert r"W\allowbreak{}W" in source
    assert "{[}…{]}" in source


def test_to_latex_splits_wide_table_and_repeats_first_column():
    source = format_table("wide")
    assert source.count(r"\begin{tabular}") == source.count("Model &") > 1
    assert source.count("81.8 (81.0--82.6)") == 60


def test_to_latex_splits_tall_table_and_repeats_header():
    source = format_table("tall")
    assert source.count(r"\begin{tabular}") == source.count(r"Row \\") > 1
    assert re.findall(r"^(\d+) ", source, re.MULTILINE) == list(map(str, range(200)))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
@pytest.mark.parametrize("font_size", ["10pt", "12pt"])
def test_to_latex_compiles_without_overfull_boxes(tmp_path, font_size):
    body = "\n".join(map(format_table, TABLES))
    document = rf"\documentclass[{font_size}]{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "tables.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "tables.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    log = (tmp_path / "tables.log").read_text(errors="replace")
    assert process.returncode == 0, log[-1_000:]
    assert re.findall(r"(?:Overfull|Missing character).*", log) == []
