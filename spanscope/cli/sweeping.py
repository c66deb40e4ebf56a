"""`sweep`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from qa_data import InputError
from spanscope.cli import options, training
from spanscope.cli.console import TableFormat, open_progress_bar, print_notices, print_table, stderr_console


def sweep_settings(
    preset: training.PresetArgument,
    out: Annotated[Path, Option(help="The directory for the trials and the winner. A stopped sweep there is resumed.")],
    space: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUES", help="A setting or `preset`, with a,b,c or low:high:step. Default: as published."
        ),
    ] = None,
    trials: Annotated[int, Option(min=1, help="Random settings to try.")] = 10,
    grid: Annotated[bool, Option("--grid", help="Try every combination instead.")] = False,
    epochs: Annotated[int, Option(min=1, help="For each trial.")] = 3,
    full_epochs: Annotated[int | None, Option(min=0, help="For the winner; 0 skips it. Default: the recipe's.")] = None,
    stop_early: Annotated[
        bool, Option("--stop-early", help="Stop the worse half of the trials after epochs 1, 2, 4, ….")
    ] = False,
    recipe: training.RecipeOption = "classic",
    override_texts: training.Overrides = None,
    data: training.TrainingData = "train",
    tune_data: training.TuningData = None,
    column: options.Columns = None,
    vectors: training.Vectors = None,
    limit: training.Limit = None,
    seed: Annotated[int, Option(min=0, help="Chooses the settings, and any subset of the data.")] = 0,
    cores_per_trial: Annotated[int, Option(min=1)] = 1,
    device: options.DeviceOption = options.Device.AUTO,
    address: options.Address = None,
    table_format: options.Format = TableFormat.TEXT,
) -> None:
    """Search settings on Ray Tune. The lowest tuning loss wins, and is trained in full."""
    from analysis.training import sweeps
    from qa_models.runtime.device import select_device
    from qa_models.runtime.ray_connection import connect_ray
    from qa_models.sweeps.plan import SweepPlan
    from qa_models.sweeps.record import WINNER, Trial
    from qa_models.sweeps.search_space import SPACES, sample_settings
    from qa_models.training.output_directory import lock_directory
    from spanscope.presentation import display

    if address is None and device is not options.Device.AUTO:  # On a cluster, each worker checks its own machine.
        select_device(device.value)
    overrides = training.parse_overrides(override_texts or [])
    if overrides.keys() & {"epochs", "minutes"}:
        raise InputError("A sweep takes its length from --epochs and --full-epochs, not from --set.")
    base_job = training.build_job(preset, recipe, overrides, data, tune_data, vectors, limit, seed, column=column)
    search_space = training.parse_overrides(space or []) or {
        key: text for key, text in SPACES[recipe].items() if key not in overrides
    }
    plan = SweepPlan(
        base_job,
        recipe,
        overrides,
        sample_settings(search_space, None if grid else trials, seed),
        epochs,
        full_epochs,
        stop_early,
        device.value,
    )

    with lock_directory(out):
        record = plan.open_record(out)
        with connect_ray(address), open_progress_bar("Trials") as update_progress:
            from qa_models.sweeps.ray_tune import run_sweep

            def report_trial(trial: Trial, result: dict[str, Any]) -> None:
                status = "" if trial.status == "waiting" else trial.status
                print_notices([f"{trial.name}  {trial.error or _format_result(result)}  {status}"])
                update_progress(sum(other.status != "waiting" for other in record.trials) / len(record.trials))

            try:
                run_sweep(plan, record, cores_per_trial, report_trial)
            except KeyboardInterrupt:
                stderr_console.print("Stopped. The same command resumes the sweep.")
                raise typer.Exit(130) from None
    print_table(display.tabulate_sweep(sweeps.build_sweep_table(record)), table_format)
    best_name = WINNER if record.winner else record.get_best_trial().name
    stderr_console.print(f"Done. Try: spanscope evaluate {out / best_name}. The Models page opens the whole sweep.")


def _format_result(result: dict[str, Any]) -> str:
    return f"epoch {result['epoch']:g}  NLL {result['nll']:.3f}  F1 {result['f1']:.2f}" if "f1" in result else ""
