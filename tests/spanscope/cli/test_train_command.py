import qa_data
import qa_models


def test_train_writes_directory_that_loads_as_model(run_command):
    def run_training(arguments, expected_status=0):
        command = f"train bidaf --limit 3 --epochs 1 {arguments} --data"
        return run_command(command, qa_data.resolve_dataset_path("demo"), expected_status=expected_status)

    run_training("--set hidden_size=8 --out base")
    reranker_arguments = "--set hidden_size=8 --second-reader-for base"
    assert "would be lost" in run_training(f"{reranker_arguments} --out ./base/ --overwrite", expected_status=1)
    run_training(f"{reranker_arguments} --seed 1 --out reranked")
    assert qa_models.load("reranked").info.tuning_passages == qa_models.load("base").info.tuning_passages
    # --start-from takes hidden_size from the base model.
    assert "would be lost" in run_training("--start-from reranked --out reranked --overwrite", expected_status=1)
    run_training("--start-from reranked --out continued")
    records = run_command("evaluate base reranked continued --data demo --sample 20 --json")
    assert [record["total"] for record in records] == [20, 20, 20]
