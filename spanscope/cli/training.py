"""`train`, and `pack` and `vectors`, which prepare what is shipped."""

import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import qa_models
from qa_data import InputError
from qa_data.squad import DOWNLOAD_PROGRESS_LABEL
from qa_data.storage import write_atomically
from qa_models.specs import parse_spec
from spanscope.cli import options
from spanscope.cli.console import open_progress_bar, print_json, print_notices, stderr_console
from spanscope.presentation.time_left import format_time_left

if TYPE_CHECKING:
    from qa_models.checkpoint.store import Checkpoint
    from qa_models.training.base_model import RerankerBase, WarmStart
    from qa_models.training.job import TrainingJob

PresetArgument = Annotated[str, Argument(help="A preset; `spanscope models` lists them.")]
TrainingData = Annotated[str, Option(help="`train`, `train-balanced`, or a file.")]
TuningData = Annotated[str | None, Option(help="Default: dev-tune, or a tenth of your file's passages.")]
RecipeOption = Annotated[str, Option(help="`default`, or `classic` for the published one.")]
Overrides = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any network or recipe setting.")]
Vectors = Annotated[str | None, Option(help="A GloVe text file or a spaCy pipeline.")]
Limit = Annotated[int | None, Option(help="Train on this many questions, for debugging.")]


def train_network(
    preset: PresetArgument,
    out: Annotated[Path, Option(help="The directory for the checkpoint. An unfinished run there is resumed.")],
    data: TrainingData = "train",
    tune_data: TuningData = None,
    column: options.Columns = None,
    recipe: RecipeOption = "default",
    override_texts: Overrides = None,
    vectors: Vectors = None,
    start_from: Annotated[
        str | None, Option(metavar="MODEL", help="Train a copy of this trained network further.")
    ] = None,
    second_reader_for: Annotated[
        str | None, Option(metavar="MODEL", help="Train the network as a second reader (reranker) for this one.")
    ] = None,
    epochs: Annotated[int | None, Option(help="Passes over the data.")] = None,
    minutes: Annotated[float | None, Option(help="Fit the schedule to this much time instead.")] = None,
    limit: Limit = None,
    seed: Annotated[int | None, Option(help="The same seed and cores give the same run.")] = None,
    cores: Annotated[int | None, Option(min=1, help="Default: all.")] = None,
    device: options.DeviceOption = options.Device.AUTO,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out when this one finishes.")] = False,
) -> None:
    """Train a network. The directory is then a MODEL for every command."""
    from qa_models.runtime.cpu import CORE_COUNT
    from qa_models.runtime.device import select_device
    from qa_models.training import trainer
    from qa_models.training.base_model import RerankerBase, WarmStart

    select_device(device.value)  # Refuses an unavailable device before the data is loaded.
    if epochs is not None and minutes is not None:
        raise InputError("Give --epochs or --minutes, not both.")
    shortcuts = {"epochs": epochs, "minutes": minutes, "seed": seed}
    overrides = parse_overrides(override_texts or []) | {
        name: str(value) for name, value in shortcuts.items() if value is not None
    }
    base_model: RerankerBase | WarmStart | None = None
    if start_from is not None and second_reader_for is not None:
        raise InputError("Give --start-from or --second-reader-for, not both.")
    if start_from is not None:
        base_model = WarmStart.from_checkpoint(_open_base_checkpoint(start_from, out, vectors))
        overrides = base_model.get_overrides(preset, recipe) | overrides
    elif second_reader_for is not None:
        base_model = RerankerBase.from_checkpoint(_open_base_checkpoint(second_reader_for, out, vectors))
    job = build_job(preset, recipe, overrides, data, tune_data, vectors, limit, base_model=base_model, column=column)

    stop_event = threading.Event()
    previous_handlers = {
        signal_number: signal.signal(signal_number, lambda *_: stop_event.set())
        for signal_number in (signal.SIGINT, signal.SIGTERM)
    }
    with open_progress_bar(preset) as update_progress:

        def report_preparation(fraction: float) -> None:
            update_progress(fraction, "finding excerpts")

        def report_status(status: trainer.Status) -> None:
            detail = f"epoch {status.epoch:.2f}  loss {status.loss:.2f}  {status.questions_per_second:.0f} questions/s"
            update_progress(status.progress, f"{detail}  {format_time_left(status.seconds_left)}")
            if scores := status.tuning_scores:
                summary = f"NLL {scores['nll']:.2f}  EM {scores['exact']:.2f}  F1 {scores['f1']:.2f}"
                stderr_console.print(f"{detail}  tuning: {summary}  AvNA {scores['AvNA']:.2f}")

        try:
            is_finished = trainer.train(
                job,
                out,
                overwrite,
                cores or CORE_COUNT,
                report_status,
                stop_event.is_set,
                report_preparation,
                device.value,
            )
        finally:
            for signal_number, handler in previous_handlers.items():
                signal.signal(signal_number, handler)
    if not is_finished:
        stderr_console.print("Stopped, and nothing is lost. The same command, without --overwrite, resumes the run.")
        raise typer.Exit(130)
    stderr_console.print(f"Saved. Try: spanscope evaluate {out}")


def pack_run(
    directory: Annotated[Path, Argument(help="A finished run on SQuAD.")],
    out: Annotated[Path, Option(help="A new directory.")],
    tune: Annotated[bool, Option(help="Tune the threshold on dev-tune. With --no-tune it is 0.")] = True,
) -> None:
    """Compress a checkpoint to a third, and store its dev predictions and dev-report scores."""
    from qa_models.training import packing

    dev_splits = options.load_data("dev-tune"), options.load_data("dev-report")
    print_json(packing.pack_checkpoint(directory, out, *dev_splits, tune).training["report_scores"])


def build_vectors(
    source: Annotated[str, Argument(help="A GloVe text file or a spaCy pipeline.")],
    out: Annotated[Path, Option(help="A new .safetensors file.")],
) -> None:
    """Build a compact table of word vectors for SQuAD's training set, like the shipped one."""
    from qa_models.training.vector_sources import build_table

    if out.exists():
        raise InputError(f"{out} exists, and checkpoints may depend on it. Choose another file.")
    write_atomically(out, build_table(source, options.load_data("train")).to_bytes())


def build_job(
    preset: str,
    recipe_name: str,
    overrides: dict[str, str],
    data: str,
    tune_data: str | None,
    vectors: str | None,
    limit: int | None,
    data_seed: int | None = None,
    base_model: RerankerBase | WarmStart | None = None,
    column: list[str] | None = None,
) -> TrainingJob:
    from qa_models.training.job import TrainingJob
    from qa_models.training.recipe import build_configs
    from qa_models.training.splits import load_splits
    from qa_models.training.vector_sources import build_table

    network, recipe = build_configs(preset, recipe_name, overrides)
    with open_progress_bar(DOWNLOAD_PROGRESS_LABEL) as update_progress:
        seed = recipe.seed if data_seed is None else data_seed
        checkpoint, columns = (
            base_model.checkpoint if base_model else None,
            options.parse_columns(column, data_only=True),
        )
        training, tuning = load_splits(data, tune_data, limit, seed, update_progress, checkpoint, columns)
    print_notices(f"{training.name}: {notice}" for notice in training.notices)
    print_notices([f"Training on {training.name} ({len(training):,} questions), and tuning on {tuning.name}."])
    job = TrainingJob(preset, network, recipe, training, tuning, build_table(vectors, training) if vectors else None)
    return job.with_base_model(base_model) if base_model else job


def _open_base_checkpoint(spec: str, out: Path, vectors: str | None) -> Checkpoint:
    from qa_models.adapters.checkpoint_model import TrainedModel

    if vectors:
        raise InputError(f"The run must use the word vectors of {spec}. Omit --vectors.")
    model = None if parse_spec(spec).prefix else qa_models.load(spec, qa_models.Settings(device="cpu"))
    if not isinstance(model, TrainedModel):
        raise InputError(f"A run cannot build on {spec}. Give a shipped name or a checkpoint directory.")
    if out.exists() and out.samefile(model.checkpoint.directory):
        raise InputError(f"{out} holds the model to build on, which would be lost. Choose another --out.")
    return model.checkpoint


def parse_overrides(texts: list[str]) -> dict[str, str]:
    overrides = {}
    for text in texts:
        name, separator, value = text.partition("=")
        if not separator:
            raise InputError(f"Write a setting as NAME=VALUE, such as hidden_size=64, not '{text}'.")
        overrides[name.strip().replace("-", "_")] = value.strip()
    return overrides
