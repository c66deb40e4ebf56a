"""Loads data sets, studies and filtered results from parsed options."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from qa_data import Dataset, InputError
from qa_data.io.roles import PREDICTION_ROLES
from qa_models import Model
from qa_models.groups import ModelGroup, get_runs
from spanscope.cli.console import open_progress_bar, print_notices
from spanscope.cli.generation import confirm_on_terminal
from spanscope.cli.import_guard import hide_torch
from spanscope.cli.options import DataOptions, ModelOptions, ScoringOptions, load_data
from spanscope.cli.parsing import format_repeated_option

if TYPE_CHECKING:
    import pandas as pd

    from analysis import Study


type ModelCheck = Callable[[Mapping[str, Model]], None]
"""Validates the named models, once groups are formed and before any model runs."""


def open_study(models: Sequence[str | Model], options: DataOptions, check_models: ModelCheck | None = None) -> Study:
    """Run `models` on the one data set in `options`."""
    if len(options.data_specs) > 1:
        message = format_repeated_option("--data", options.data_specs)
        raise InputError(f"{message} Only evaluate takes several data sets.")
    [study] = open_studies(models, options, check_models)
    return study


def open_studies(
    models: Sequence[str | Model], options: DataOptions, check_models: ModelCheck | None = None
) -> list[Study]:
    """Return a study per data set. Each omits the prediction files that cover only the other data sets."""
    from analysis.robustness.datasets import open_dataset_studies

    models_by_name = load_named_models(models, options)
    names = list(models_by_name)
    if check_models:
        check_models(models_by_name)
    with confirm_on_terminal(options.yes):
        datasets = _load_datasets(options)
        studies = open_dataset_studies(datasets, models_by_name, open_progress_bar, options.build_settings())
    for study in studies:
        if isinstance(options, ScoringOptions):
            notices = study.notices(missing=options.missing.value)
        else:
            notices = study.notices(with_reach=False)
        notices += [f"{name}: It has no prediction for this data set." for name in names if name not in study.runs]
        print_notices(_add_data_name(notices, study, options))
    return studies


def get_filtered_results(study: Study, options: ScoringOptions, attributes: bool = True) -> pd.DataFrame:
    """Return the results of `study` after `--where`. Without `attributes` or a filter, only scores are computed."""
    from analysis import Labels
    from analysis.statistics import abstention

    attributes = attributes or bool(options.where)
    thresholds = options.get_thresholds(study.runs)
    runs = [run for model_results in study.runs.values() for run in get_runs(model_results.model).values()]
    may_need_torch = options.judge or any(run.info.reads_text for run in runs)
    with nullcontext() if may_need_torch else hide_torch():
        results = study.results(thresholds, attributes, options.missing.value)
    models_with_scores = abstention.list_models_with_scores(results) if thresholds else []
    notices = [
        f"{name}: it has no no-answer scores, so --threshold changes nothing."
        for name in thresholds
        if name not in models_with_scores
    ]
    results = filter_results(Labels(study.data).attach(results) if attributes else results, study, options.where)
    print_notices(_add_data_name(notices + study.list_tuning_notices(results), study, options))
    return results


def filter_results(results: pd.DataFrame, study: Study, where: Sequence[str] | None) -> pd.DataFrame:
    from analysis import apply_filters

    results = apply_filters(results, where) if where else results
    if not results["scored"].any():
        raise InputError(
            f"No question with a prediction passes the filters in {study.data.name}. Loosen or remove --where."
        )
    return results


def load_named_models(models: Sequence[str | Model], options: ModelOptions) -> dict[str, Model]:
    """Load each `[NAME=]MODEL`, and check that the options that refer to models apply to one of them."""
    from analysis.results.model_loading import load_models

    settings = options.build_settings()
    named_specs = iter(options.split_models([model for model in models if isinstance(model, str)]))
    models_by_name = load_models([next(named_specs) if isinstance(model, str) else model for model in models], settings)
    loaded_models = list(models_by_name.values())
    options.check_threshold_names(list(models_by_name))
    options.check_prompt_is_used(loaded_models)
    prediction_roles = [role for role in dict(settings.columns) if role in PREDICTION_ROLES]
    if prediction_roles and all(model.info.reads_text for model in loaded_models):
        raise InputError(
            f"--column {prediction_roles[0]} applies to a predictions file, and no MODEL is one. Remove it."
        )
    return models_by_name


def check_single_run(models: Mapping[str, Model]) -> None:
    if len(models) > 1 or any(isinstance(model, ModelGroup) for model in models.values()):
        raise InputError(f"This command takes one run, but {' and '.join(models)} has several. Give the path of one.")


def _load_datasets(options: DataOptions) -> list[Dataset]:
    """Read and validate every data set in `options`, so that errors are reported before any model runs."""
    from analysis.results.study import describe_missing_gold

    scorer = options.scorer if isinstance(options, ScoringOptions) else None
    datasets = [load_data(spec, options.columns, scorer) for spec in options.data_specs]
    name_counts = Counter(dataset.name for dataset in datasets)
    selected = []
    for spec, dataset in zip(options.data_specs, datasets, strict=True):
        if name_counts[dataset.name] > 1:
            dataset = replace(dataset, name=spec)
        if isinstance(options, ScoringOptions) and not dataset.has_gold:
            raise InputError(f"{dataset.name}: {describe_missing_gold(dataset)}")
        sample = dataset.sample(options.sample, options.sample_seed, one_per_passage=options.one_per_passage)
        if len(sample) < len(dataset):
            size = f"{len(sample):,} of the {len(dataset):,} questions of {dataset.name}"
            method = ", one per passage" if options.one_per_passage else ""
            print_notices([f"These results are for a sample: {size}{method}."])
        selected.append(sample)
    return selected


def _add_data_name(notices: list[str], study: Study, options: DataOptions) -> list[str]:
    """Prefix `notices` with the name of the data set of `study`, if `options` has several."""
    if len(options.data_specs) == 1:
        return notices
    prefix = f"{study.data.name}: "
    return [prefix + notice.removeprefix(prefix) for notice in notices]
