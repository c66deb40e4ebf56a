"""Finds the trials of a sweep that differ only in their seed."""

from pathlib import Path
from typing import NamedTuple

from qa_data import InputError
from qa_models.sweeps.record import RECORD_FILE, SweepRecord


class SeedGroup(NamedTuple):
    name: str
    """The settings that the trials share."""
    directories: list[Path]


def is_sweep_directory(path: Path) -> bool:
    return (path / RECORD_FILE).is_file()


def list_seed_groups(sweep_directory: Path) -> list[SeedGroup]:
    """Return the finished trials of each configuration. A trial that stopped early is not comparable with them."""
    groups: dict[str, SeedGroup] = {}
    for trial in SweepRecord.open(sweep_directory).trials:
        if trial.status == "finished":
            name = ", ".join(f"{setting} {value}" for setting, value in trial.without_seed.items())
            group = groups.setdefault(name, SeedGroup(name or sweep_directory.resolve().name, []))
            group.directories.append(sweep_directory / trial.name)
    if not groups:
        raise InputError(f"No trial of the sweep {sweep_directory} has finished. Repeat its command to resume it.")
    return list(groups.values())


def find_seed_group(trial_directory: Path) -> SeedGroup:
    """Return the group that contains the finished trial in `trial_directory`."""
    trial_directory = trial_directory.resolve()
    if is_sweep_directory(trial_directory.parent):
        for group in list_seed_groups(trial_directory.parent):
            if trial_directory in group.directories:
                return group
    raise InputError(f"{trial_directory} is not a finished trial of a sweep. Give seeds:SWEEP_DIRECTORY/trial-01.")
