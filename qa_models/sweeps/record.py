"""The stored state of a sweep: `sweep.json`, and a checkpoint directory for each trial and for the winner."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

from qa_data import InputError
from qa_data.storage import check_format_version, write_atomically
from qa_models.checkpoint.store import read_history
from qa_models.checkpoint.stored_schema import validate_stored

FORMAT_VERSION = 1
RECORD_FILE, WINNER = "sweep.json", "winner"


@dataclass
class Trial:
    name: str
    settings: dict[str, str]
    status: Literal["waiting", "finished", "stopped early", "failed"] = "waiting"
    error: str = ""

    @property
    def without_seed(self) -> dict[str, str]:
        return {name: value for name, value in self.settings.items() if name != "seed"}


@dataclass
class SweepRecord:
    directory: Path
    fingerprint: str
    """A hash of the trials and their data. A sweep resumes only if it is equal."""
    trials: list[Trial]
    winner: Trial | None = None

    @classmethod
    def open(cls, directory: Path) -> SweepRecord:
        try:
            stored = json.loads((directory / RECORD_FILE).read_bytes())
            check_format_version(directory, stored.pop("format_version"), FORMAT_VERSION)
            return validate_stored(cls, stored | {"directory": directory})
        except OSError as error:
            raise InputError(f"{directory} has no readable {RECORD_FILE}. Give a sweep's --out directory.") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{directory / RECORD_FILE} is damaged ({error}). Restore it from a copy.") from error

    def save(self) -> None:
        stored = {"format_version": FORMAT_VERSION, **asdict(self)}
        del stored["directory"]
        write_atomically(self.directory / RECORD_FILE, json.dumps(stored, indent=1).encode())

    def read_validations(self, trial: Trial) -> list[dict[str, float]]:
        """Return the history record of `trial` at the end of each epoch."""
        return [record for record in read_history(self.directory / trial.name) if "tune_nll" in record]

    def get_best_trial(self) -> Trial:
        """Return the finished trial with the lowest final tuning loss, averaged over seeds."""
        finished = [trial for trial in self.trials if trial.status == "finished"]
        if not finished:
            raise InputError(f"No trial finished. The first failed with: {self.trials[0].error}")
        losses = defaultdict(list)
        for trial in finished:
            losses[str(trial.without_seed)].append(self.read_validations(trial)[-1]["tune_nll"])
        return min(finished, key=lambda trial: fmean(losses[str(trial.without_seed)]))
