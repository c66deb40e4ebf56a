from analysis.labels.suspects import REASONS
from tests.test_docs import extract_code, read_page, run_command, run_python_examples

PAGE = "label-errors.md"


def test_label_errors_page_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in extract_code(PAGE, "sh").splitlines():
        run_command(line)
    namespace = run_python_examples(PAGE)
    assert namespace["scores"]["corrected_total"].tolist() == [199, 199]
    assert set(namespace["rates"]["tag"]) == {"gold ok", "gold wrong"}


def test_label_errors_page_lists_every_reason():
    assert all(f"| {reason} | {meaning} |" in read_page(PAGE) for reason, meaning in REASONS.items())
