"""The inputs of a sweep, and the creation or resumption of its record."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from qa_data import InputError
from qa_data.storage import hash_values
from qa_models.sweeps.record import RECORD_FILE, WINNER, SweepRecord, Trial
from qa_models.training.job import TrainingJob
from qa_models.training.recipe import build_configs


@dataclass(frozen=True)
class SweepPlan:
    base: TrainingJob
    """Provides the preset, the datasets and the word vectors."""
    recipe_name: str
    overrides: Mapping[str, object]
    settings: list[dict[str, str]]
    trial_epochs: int
    full_epochs: int | None
    """The winner's epochs. None uses the recipe's, and 0 skips the winner."""
    stop_early: bool = False
    device: str = "auto"
    """Not part of the fingerprint: a sweep may resume on other hardware."""

    def build_job(self, trial: Trial) -> TrainingJob:
        epochs = self.full_epochs if trial.name == WINNER else self.trial_epochs
        overrides = ({"epochs": epochs} if epochs else {}) | dict(self.overrides) | trial.settings
        preset = str(overrides.pop("preset", self.base.preset))
        network, recipe = build_configs(preset, self.recipe_name, overrides)
        return replace(self.base, preset=preset, network=network, recipe=recipe)

    def open_record(self, directory: Path) -> SweepRecord:
        """Return this sweep's record in `directory`, or create it. Raises `InputError` for invalid settings."""
        trials = [Trial(f"trial-{trial_number:02}", setting) for trial_number, setting in enumerate(self.settings, 1)]
        identities = [self.build_job(trial).config_identity for trial in trials]
        fingerprint = hash_values(self.base.fingerprint, identities, self.full_epochs)
        if (directory / RECORD_FILE).exists():
            record = SweepRecord.open(directory)
            if record.fingerprint != fingerprint:
                raise InputError(
                    f"{directory} holds another sweep. Repeat its command to resume it, or choose another --out."
                )
            return record
        if any(directory.glob("[!.]*")):
            raise InputError(f"{directory} is not empty. Choose another --out.")
        record = SweepRecord(directory, fingerprint, trials)
        record.save()
        return record
