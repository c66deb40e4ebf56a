"""Prints the tables of docs/performance.md. Run it on an idle Linux machine."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from analysis import to_markdown
from benchmarks.workloads import WORKLOAD_BUILDERS, Workload
from qa_models.runtime.allocator import configure_allocator

# Parts run in this order. `commands` is the first to use the shared cache, because it times the empty one.
PARTS = {
    "inference": "networks:measure_inference",
    "training-step": "networks:measure_training_steps",
    "precision": "networks:compare_precisions",
    "transformer": "transformer:measure_transformer",
    "commands": "commands:measure_scoring_commands",
    "check": "commands:measure_check_against_compare",
    "model-commands": "commands:measure_model_commands",
    "training-commands": "commands:measure_training_commands",
    "ray-commands": "commands:measure_ray_commands",
    "server-requests": "server_requests:measure_server_requests",
    "harness-logs": "harness_logs:measure_harness_logs",
    "scorer": "functions:measure_scorer",
    "python": "functions:measure_functions",
    "python-objects": "python_objects:measure_python_objects",
    "seeds": "seed_simulation:measure_seed_tests",
    "label-errors": "label_errors:measure_label_errors",
    "attribution": "attribution:measure_attribution",
    "app": "app_timing:measure_first_use",
    "app-analyses": "app_timing:measure_analyses",
    "app-workloads": "app_timing:measure_workloads",
}
WORKLOAD_PARTS = ("commands", "python", "python-objects", "app-workloads")
DEFAULT_WORKLOADS = ("dev", "10x-dev")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(PARTS), metavar="PART", help=f"Default: {', '.join(PARTS)}.")
    parser.add_argument(
        "--workload",
        action="append",
        choices=list(WORKLOAD_BUILDERS),
        help=f"An input for {', '.join(WORKLOAD_PARTS)}. Repeatable. Default: {', '.join(DEFAULT_WORKLOADS)}.",
    )
    return parser.parse_args()


def run_parts(part_names: list[str], workload_names: Iterable[str], directory: Path) -> None:
    os.environ["SPANSCOPE_HOME"] = str(directory / "home")  # An empty cache, and none of the user's labels.

    @cache
    def build_workloads() -> dict[str, Workload]:
        return {name: WORKLOAD_BUILDERS[name](directory / name) for name in workload_names}

    for name in filter(part_names.__contains__, PARTS):
        if name not in ("inference", "training-step"):  # These time their baselines on the default allocator first.
            configure_allocator()
        start_time = time.perf_counter()
        measure = resolve_name(f"benchmarks.{PARTS[name]}")  # Imports torch only for the parts that need it.
        rows: list[Mapping[str, object]] = list(measure(build_workloads()) if name in WORKLOAD_PARTS else measure())
        table = to_markdown(pd.DataFrame(rows)).decode()
        print(f"## {name} ({time.perf_counter() - start_time:.0f} s)\n\n{table}", flush=True)


arguments = parse_arguments()
with tempfile.TemporaryDirectory() as temporary_directory:
    run_parts(arguments.parts or list(PARTS), arguments.workload or DEFAULT_WORKLOADS, Path(temporary_directory))
