import io
from pathlib import Path

import qa_data
from analysis import Labels

AUDIT = "audit full.json --data one.csv"


def test_audit_lists_unreviewed_suspects(run_command):
    suspects = run_command(f"{AUDIT} --json")
    assert [(row["id"], row["reason"], row["suggested_answer"]) for row in suspects] == [
        (question_id, "different answer", "Bees") for question_id in ("a2", "a3")
    ]
    assert run_command(f"{AUDIT} --limit 1 --json") == suspects[:1]
    run_command("correct a2 --confirm --data one.csv")
    output = run_command(f"{AUDIT} --format markdown")
    assert "When 3?" in output
    assert "When 2?" not in output


def test_audit_review_asks_again_after_invalid_input(run_command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("z\nr\nwasps\nr\n\nq\n"))
    assert "does not contain 'wasps'" in run_command(f"{AUDIT} --review")
    [correction] = run_command("corrections --data one.csv --json")
    assert (correction["id"], correction["decision"], correction["corrected_answers"]) == ("a2", "replace", "Bees")


def test_corrections_are_scored_and_exported_without_touching_the_source(run_command):
    source = Path("one.csv").read_bytes()
    for arguments in ("a2 --accept Bees", "a1 a3 --exclude", "a1 --undo"):
        run_command(f"correct {arguments} --data one.csv")
    assert "exactly one" in run_command("correct a0 --exclude --confirm --data one.csv", expected_status=1)
    [record] = run_command("evaluate full.json --data one.csv --json")
    assert (record["f1"], record["total"], record["corrected_f1"], record["corrected_total"]) == (50, 4, 100, 3)
    assert "Corrected F1" in run_command("evaluate full.json --data one.csv")

    assert "Answer added" in run_command("corrections --data one.csv --out fixed.json")
    assert [example.gold_texts for example in qa_data.load("fixed.json")] == [["noon"], ["noon"], ["noon", "Bees"]]
    assert "source file" in run_command("corrections --data fixed.json --out fixed.json --overwrite", expected_status=1)
    assert Path("one.csv").read_bytes() == source


def test_import_labels_stores_tags_that_give_a_rate(run_command):
    labels, rate_command = Labels(qa_data.load("one.csv")), "tags full.json --data one.csv --correct 0"
    labels.add("a2", note="Stored.")
    Path("sheet.csv").write_text("id,tags,note\na2,typo,Imported.\na3,,Fine.\n")
    assert len(run_command("import-labels sheet.csv --data one.csv --dry-run --json")) == 3
    assert "No tag or note yet on 1 of the 2" in run_command(rate_command, expected_status=1)
    assert "--on-conflict overwrite" in run_command("import-labels sheet.csv --data one.csv")
    assert labels.all()["a2"] == (("typo",), "Stored.")
    run_command("import-labels sheet.csv --data one.csv --on-conflict overwrite")
    assert labels.all()["a2"].note == "Imported."
    [rate] = run_command(f"{rate_command} --json")
    assert (rate["tag"], rate["outcome"], rate["rate"], len(rate["rate_interval"])) == ("typo", "wrong", 50, 2)
    assert "Wrong answers" in run_command(rate_command)
