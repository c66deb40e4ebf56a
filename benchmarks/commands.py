"""The wall time and peak memory of each command, as a whole process."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

import numpy as np

import qa_data
from benchmarks.measurement import Row, measure_command
from benchmarks.workloads import NETWORK, Workload, get_prediction_path, write_dataset_copies
from qa_models.checkpoint.store import SHIPPED_DIRECTORY, VECTORS_FILE
from qa_models.checkpoint.vectors import FIRST_WORD_ROW, WordVectors
from qa_models.runtime.ray_connection import connect_ray

PREDICTED_QUESTION_COUNT, TRAINING_QUESTION_COUNT = 2_000, 2_000
_SCORING_COMMANDS: dict[str, Callable[[list[str]], list[str]]] = {
    "evaluate a file, first time": lambda models: ["evaluate", models[1]],
    "evaluate --by, first time": lambda models: ["evaluate", *models, "--by", "context_length"],
    "evaluate --by": lambda models: ["evaluate", *models, "--by", "context_length"],
    "compare": lambda models: ["compare", *models[:2]],
    "compare three": lambda models: ["compare", *models[:2], models[-1]],
    "evaluate --format latex": lambda models: ["evaluate", *models, "--format", "latex"],
    "check": lambda models: ["check", *models[:2], "--max-drop", "100"],
    "check --by": lambda models: ["check", *models[:2], "--max-drop", "100", "--by", "question_type"],
    "slices": lambda models: ["slices", models[0]],
    "errors": lambda models: ["errors", *models],
    "audit": lambda models: ["audit", *models],
    "export": lambda models: ["export", models[0], "--out", "out.csv"],
    "export --by-question": lambda models: ["export", *models, "--by-question", "--out", "out.csv"],
    "report": lambda models: ["report", *models, "--out", "out.html"],
}


def measure_scoring_commands(workloads: Mapping[str, Workload]) -> Iterator[Row]:
    """Run the commands in order. The cache starts with nothing but the network's predictions."""
    for command_name, build_arguments in _SCORING_COMMANDS.items():
        costs = {
            name: measure_command([*build_arguments(workload.models), "--data", workload.data])
            for name, workload in workloads.items()
        }
        row: Row = {"Command": command_name} | {name: str(cost) for name, cost in costs.items()}
        if {"dev", "10x-dev"} <= costs.keys():
            row["10x-dev ÷ dev"] = f"{costs['10x-dev'].seconds / costs['dev'].seconds:.1f}"
        yield row


def measure_check_against_compare(repeat_count: int = 7) -> Iterator[Row]:
    """Time both commands on two prediction files on dev. They alternate, after one round that fills the cache."""
    files = [get_prediction_path(name) for name in ("nlnet", "bert")]
    commands = {"compare": ["compare", *files], "check": ["check", *files, "--max-drop", 5]}
    _, *rounds = ({name: measure_command(line) for name, line in commands.items()} for _ in range(1 + repeat_count))
    for name in commands:
        seconds = median(costs[name].seconds for costs in rounds)
        yield {"Command": name, f"Median of {repeat_count} runs": f"{seconds:.2f} s"}


def measure_model_commands() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        yield _measure_row("models", ["models"])
        yield _measure_row("ask", ["ask", NETWORK, "--question", "When?", "--context", "It opened in 1871."])
        yield _measure_prediction("predict", Path(directory))
        yield _measure_row("robustness, 50 questions a test", ["robustness", NETWORK, "--size", 50])


def measure_training_commands() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        run_directory = Path(directory, "run")
        yield _measure_row(
            f"train, one epoch of {TRAINING_QUESTION_COUNT:,} questions",
            ["train", NETWORK, "--epochs", 1, "--limit", TRAINING_QUESTION_COUNT, "--out", run_directory],
        )
        yield _measure_row("pack", ["pack", run_directory, "--out", "packed"])
        glove_path = _write_glove_file(Path(directory, "glove.txt"))
        yield _measure_row("vectors", ["vectors", glove_path, "--out", "table.safetensors"])


def measure_ray_commands() -> Iterator[Row]:
    """The memory of Ray's workers is not counted. `predict` joins a local Ray that is already running."""
    yield _measure_row(
        "sweep, two trials of 200 questions",
        ["sweep", NETWORK, "--trials", 2, "--epochs", 1, "--full-epochs", 0, "--limit", 200, "--out", "sweep"],
    )
    with tempfile.TemporaryDirectory() as directory, connect_ray(None):
        import ray

        address = ray.get_runtime_context().gcs_address
        yield _measure_prediction("predict --address", Path(directory), "--address", address)


def _measure_prediction(name: str, directory: Path, *options: str) -> Row:
    """Predict a copy of dev questions from an empty cache. The copy has new ids, so no shipped prediction applies."""
    data_path = write_dataset_copies(qa_data.load("dev").sample(PREDICTED_QUESTION_COUNT), 1, directory / "data.json")
    arguments = ["predict", NETWORK, "--data", data_path, "--out", "out.json", *options]
    return _measure_row(f"{name}, {PREDICTED_QUESTION_COUNT:,} questions", arguments, directory / "home")


def _measure_row(name: str, arguments: Sequence[object], home: Path | None = None) -> Row:
    return {"Command": name, "Time, peak memory": str(measure_command(arguments, home))}


def _write_glove_file(path: Path) -> Path:
    vectors = WordVectors.read(SHIPPED_DIRECTORY / VECTORS_FILE)
    matrix = vectors.lookup_vectors(FIRST_WORD_ROW + np.arange(len(vectors.words)))
    line_format = "%s" + " %.5f" * vectors.size + "\n"
    with path.open("w", encoding="utf-8") as file:
        file.writelines(line_format % (word, *row.tolist()) for word, row in zip(vectors.words, matrix, strict=True))
    return path
