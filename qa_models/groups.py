"""Several runs of one model, such as training seeds or sampling epochs, which analyses treat as one model."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from qa_data import Example, InputError
from qa_data.text.messages import format_count
from qa_models.interface import Model, Prediction

MAX_RUNS = 100


class ModelGroup:
    """A study scores all of `runs`. Any direct call, such as `predict` or `explain`, goes to the first run."""

    def __init__(self, name: str, runs: Mapping[str, Model]) -> None:
        check_run_count(name, len(runs))
        self.runs = dict(runs)
        first_run, infos = next(iter(runs.values())), [run.info for run in runs.values()]
        self.info = replace(
            first_run.info,
            name=name,
            description=f"{format_count(len(runs), 'run')}: {', '.join(runs)}",
            reads_text=all(info.reads_text for info in infos),
            is_metered=any(info.is_metered for info in infos),
        )
        # Protocol checks bypass `__getattr__`, so the optional methods must be instance attributes.
        for method_name in dir(first_run):
            if not method_name.startswith("_") and callable(inspect.getattr_static(first_run, method_name, None)):
                setattr(self, method_name, getattr(first_run, method_name))

    def predict(self, examples: Sequence[Example]) -> Sequence[Prediction | None]:
        return next(iter(self.runs.values())).predict(examples)


def check_run_count(name: str, run_count: int) -> None:
    if not 1 <= run_count <= MAX_RUNS:
        count_text = f"more than {MAX_RUNS}" if run_count else "no"
        raise InputError(f"The group '{name}' has {count_text} runs. Give from 1 to {MAX_RUNS}.")


def get_runs(model: Model) -> dict[str, Model]:
    """Return the runs of `model` by name. Any model but a group is its own only run."""
    return model.runs if isinstance(model, ModelGroup) else {model.info.name: model}


def merge_runs(name: str, models: Iterable[Model]) -> Model:
    """Return the runs of all `models` as the group `name`, or the run itself if there is only one."""
    named_runs = [named_run for model in models for named_run in get_runs(model).items()]
    if len(named_runs) == 1:
        return named_runs[0][1]
    runs = dict(named_runs)
    if len(runs) < len(named_runs):
        runs = {f"{run_name} {number}": run for number, (run_name, run) in enumerate(named_runs, 1)}
    return ModelGroup(name, runs)
