import csv
import io
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import analysis
from analysis import Labels, Study
from analysis.labels.store import BASELINE_COLUMNS, Label
from qa_data import Dataset, Example, InputError

DATASET = Dataset(
    "bees",
    (
        Example("1.1", "When do bees dance?", "Bees dance at noon.", ()),
        Example("1.10", "Where do bees dance?", "Bees dance at noon.", ()),
        Example("007", "Who dances in Łódź?", "Bees dance at noon.", ()),
        Example("12e34", "What is it?", "It is a hive.", ()),
        Example("12e340", "What is it?", "It is a comb.", ()),
    ),
)


@pytest.fixture
def labels():
    return Labels(DATASET)


@pytest.fixture
def export_rows(labels, fake_model):
    """Export two models' rows. The first model has rows 0 to 4, and the second 5 to 9."""
    results = Study.open(DATASET, [fake_model(lambda _: "", "a"), fake_model(lambda _: "", "b")]).results()

    def export_csv_rows(with_baseline=True):
        frame = analysis.export_frame(labels.attach(results), DATASET)
        content = analysis.to_csv(frame if with_baseline else frame.drop(columns=list(BASELINE_COLUMNS.values())))
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))

    return export_csv_rows


def plan_rows(labels, rows):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "sheet.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return analysis.plan_import(labels, path)


@pytest.mark.parametrize("with_baseline", [True, False])
def test_plan_import_ignores_unedited_row_of_second_model(labels, export_rows, with_baseline):
    labels.add("1.1", ["old"], "old note")
    rows = export_rows(with_baseline)
    rows[0] |= {"tags": "new", "note": "new note"}
    for expected_count in (1, 0, 0):
        assert plan_rows(labels, rows).apply(labels, "overwrite") == expected_count
        assert labels.all() == {"1.1": Label(("new",), "new note")}


@pytest.mark.parametrize("with_baseline", [True, False])
def test_plan_import_keeps_edits_made_after_first_import(labels, export_rows, with_baseline):
    labels.add("1.1", ["old"])
    rows = export_rows(with_baseline)
    rows[0]["tags"] = "new"
    plan_rows(labels, rows).apply(labels, "overwrite")
    labels.add("1.1", ["later"])
    assert plan_rows(labels, rows).changes == []


TAG_CELLS = st.sets(st.sampled_from("abc")).map(lambda tags: "; ".join(sorted(tags)))
FIELDS = st.fixed_dictionaries({"tags": TAG_CELLS, "note": st.sampled_from(["", "x", "y", "=z"])})


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(stored=FIELDS, cells=st.lists(FIELDS, min_size=1, max_size=3), with_baseline=st.booleans(), keep=st.booleans())
def test_plan_import_is_idempotent(labels, stored, cells, with_baseline, keep):
    labels.path.unlink(missing_ok=True)
    labels.add("1.1", stored["tags"], stored["note"])
    baseline = {BASELINE_COLUMNS[field]: value for field, value in stored.items()} if with_baseline else {}
    rows = [{"id": "1.1"} | row | baseline for row in cells]
    on_conflict = "keep" if keep else "overwrite"
    plan_rows(labels, rows).apply(labels, on_conflict)
    assert plan_rows(labels, rows).apply(labels, on_conflict) == 0


def test_plan_import_reverts_label_from_new_export(labels, export_rows):
    labels.add("1.1", ["a"])
    for tag in "bab":
        rows = export_rows()
        rows[0]["tags"] = tag
        plan_rows(labels, rows).apply(labels, "overwrite")
        assert labels.all() == {"1.1": Label((tag,))}


def test_plan_import_keeps_changes_made_since_export(labels, export_rows):
    labels.add("1.1", ["a"], "first")
    labels.add("007", ["deleted"])
    rows = export_rows()
    labels.change([("1.1", Label(("a",), "first"), Label(("a", "b"), "second")), ("007", Label(("deleted",)), Label())])
    rows[0]["tags"] = "a; c"
    plan_rows(labels, rows).apply(labels, "overwrite")
    assert labels.all() == {"1.1": Label(("a", "b", "c"), "second")}


def test_plan_import_copies_unedited_labels_to_another_store(labels, export_rows):
    labels.add("1.1", ["a"], "note")
    rows, expected_labels = export_rows(), labels.all()
    labels.path.unlink()
    plan_rows(labels, rows).apply(labels)
    assert labels.all() == expected_labels


def test_apply_adds_tags_although_note_conflicts(labels, export_rows):
    labels.add("1.1", ["a"], "first")
    rows = export_rows()
    rows[0] |= {"tags": "a; b", "note": "second"}
    plan = plan_rows(labels, rows)
    assert plan.build_change_frame().to_numpy().tolist() == [
        ["1.1", "When do bees dance?", "tags", "a", "a; b", False],
        ["1.1", "When do bees dance?", "note", "first", "second", True],
    ]
    assert plan.conflict_frame()["question"].tolist() == ["When do bees dance?"]
    plan.apply(labels, "keep")
    assert labels.all() == {"1.1": Label(("a", "b"), "first")}


@pytest.mark.parametrize(("index", "sheet_id"), [(1, "1.1"), (2, "7"), (3, "1.20E+35"), (4, "#NUM!"), (4, "12e34")])
def test_plan_import_recovers_changed_id_by_text(labels, export_rows, index, sheet_id):
    rows = export_rows()
    rows[index] |= {"id": sheet_id, "tags": "x"}
    plan = plan_rows(labels, rows)
    assert list(plan.additions) == [DATASET[index].id]
    assert "matched by their question text" in plan.notices[0]


def test_plan_import_accepts_text_saved_in_legacy_code_page(labels):
    assert list(plan_rows(labels, [{"id": "007", "question": "Who dances in ?ód??", "tags": "x"}]).additions) == ["007"]


def test_plan_import_ignores_unedited_note_saved_in_legacy_code_page(labels):
    labels.add("007", note="Łódź")
    assert plan_rows(labels, [{"id": "007", "note": "?ód?", "exported_note": "?ód?"}]).changes == []


def test_plan_import_reads_workbook_with_numeric_ids(labels, export_rows, tmp_path):
    rows = export_rows()[:3]
    path = tmp_path / "sheet.xlsx"
    pd.DataFrame(rows).assign(id=[1.1, 1.1, 7], tags=["a", "b", "c"]).to_excel(path, index=False)
    analysis.plan_import(labels, path).apply(labels)
    assert labels.all() == {"1.1": Label(("a",)), "1.10": Label(("b",)), "007": Label(("c",))}


def test_plan_import_names_row_with_overlong_note(labels):
    with pytest.raises(InputError, match="note cell of id '007'"):
        plan_rows(labels, [{"id": "007", "note": "x" * 10_001}])


def test_plan_import_skips_ambiguous_or_different_question(labels):
    rows = [
        {"id": "007", "question": "", "tags": "x"},
        {"id": "1.20E+35", "question": "What is it?", "tags": "x"},
        {"id": "1.1", "question": "A question of another data set?", "tags": "x"},
    ]
    plan = plan_rows(labels, rows)
    assert (list(plan.additions), plan.unknown_ids) == (["007"], ["1.20E+35", "1.1"])
    with pytest.raises(InputError, match="same question text"):
        plan_rows(labels, rows[1:])


def test_apply_rejects_unknown_conflict_policy(labels):
    with pytest.raises(InputError, match="on_conflict"):
        plan_rows(labels, [{"id": "007", "tags": "x"}]).apply(labels, "overwrit")


def test_plan_import_finds_no_change_in_unedited_export(labels, export_rows):
    labels.add("1.1", ["a", "b"], "=odd'); DROP TABLE labels; --")
    plan = plan_rows(labels, export_rows())
    assert (plan.additions, plan.conflicts, plan.unknown_ids) == ({}, {}, [])


def test_apply_keeps_conflicting_labels_unless_overwriting(labels, tmp_path):
    labels.add("1.1", ["old"], "note")
    path = tmp_path / "labeled.csv"
    path.write_text("My labels;;\n\nID;Tags;Notes\n1.1;other;\n007;New;'-1 is wrong\nnobody;x;\n;;\n")
    initial_labels, plan = labels.all(), analysis.plan_import(labels, path)
    assert (list(plan.additions), list(plan.conflicts), plan.unknown_ids) == (["007"], ["1.1"], ["nobody"])
    assert labels.all() == initial_labels
    plan.apply(labels)
    assert labels.all() == initial_labels | {"007": Label(("new",), "-1 is wrong")}
    plan.apply(labels, "overwrite")
    assert labels.all()["1.1"] == Label(("other",), "note")


def test_plan_import_matches_a_question_with_autocorrected_quotes():
    examples = (Example(key, "What's it?", f"It's a {noun}.", ()) for key, noun in (("1.1", "hive"), ("1.10", "comb")))
    labels = Labels(Dataset("quotes", tuple(examples)))
    plan_rows(labels, [{"id": "1.1", "question": "What’s it?", "context": "It’s a comb.", "tags": "a"}]).apply(labels)
    assert labels.all() == {"1.10": Label(("a",))}
