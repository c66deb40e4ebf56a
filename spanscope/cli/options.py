"""The options that several commands share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import qa_data
from qa_data import Dataset, InputError
from qa_data.io.roles import DATA_ROLES, check_roles
from qa_data.metrics import SCORER_NAMES
from qa_data.squad import DOWNLOAD_PROGRESS_LABEL
from qa_data.storage import write_atomically
from qa_models import Settings
from qa_models.specs import describe_spec_syntax
from spanscope.cli.console import TableFormat, open_progress_bar, print_notices
from spanscope.cli.generation import GenerationOptions, Judge, Yes
from spanscope.cli.thresholds import Thresholds, ThresholdValue, parse_thresholds

MODEL_HELP = f"The model: {describe_spec_syntax()}."
MODELS_HELP = f"{MODEL_HELP} NAME=MODEL names it. A glob, or one NAME given twice, makes a group of runs."


class Precision(StrEnum):
    AUTO = "auto"
    FP32 = "fp32"
    BF16 = "bf16"


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    MPS = "mps"


class Missing(StrEnum):
    SHARED = "shared"
    SKIP = "skip"
    WRONG = "wrong"


ModelArgument = Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)]
ModelsArgument = Annotated[list[str], Argument(metavar="MODEL...", help=MODELS_HELP)]
Data = Annotated[
    list[str] | None,
    Option(
        metavar="DATA_SET",
        help=f"A file, or one of: {', '.join(qa_data.DATASET_NAMES)}. Default: dev. Only evaluate takes several.",
    ),
]
Where = Annotated[
    list[str] | None, Option(metavar="FILTER", help="A filter, such as answerable=no or '100<=context_length<150'.")
]
Sample = Annotated[int | None, Option(min=1, help="Use a seeded sample of this many questions.")]
OnePerPassage = Annotated[
    bool, Option("--one-per-passage", help="Use one random question of each passage. --sample limits their number.")
]
SampleSeed = Annotated[int, Option(min=0, help="The seed of --sample and --one-per-passage.")]
MaxAnswerTokens = Annotated[int | None, Option(min=1, help="The maximum answer length, in the model's tokens.")]
PrecisionOption = Annotated[Precision, Option(help="auto uses bf16 if the hardware supports it.")]
DeviceOption = Annotated[Device, Option(help="auto uses a GPU if this torch build has kernels for it.")]
Columns = Annotated[
    list[str] | None,
    Option(metavar="ROLE=NAME", help="The column or dotted JSON path for a role, such as prediction=bert_answer."),
]
Scorer = Annotated[
    str | None,
    Option(help=f"A benchmark's scoring rules: {', '.join(SCORER_NAMES)}. Default: by each question's script."),
]
MissingOption = Annotated[
    Missing,
    Option(
        help="shared scores the questions that all models have a prediction for, skip scores a model on the "
        "questions that it has, and wrong scores a missing prediction 0."
    ),
]
Address = Annotated[str | None, Option(help="Join the Ray cluster whose head is at HOST:PORT, or `auto`.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Format = Annotated[TableFormat, Option("--format", help="Print tables for a terminal, a document or a spreadsheet.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")]


@dataclass(frozen=True)
class OutputOptions:
    as_json: AsJson = False
    table_format: Format = TableFormat.TEXT

    def __post_init__(self) -> None:
        if self.as_json and self.table_format is not TableFormat.TEXT:
            raise InputError(f"--json and --format {self.table_format} exclude each other. Give one of them.")


@dataclass(frozen=True)
class ModelOptions(GenerationOptions):
    threshold: Thresholds = None
    max_answer_tokens: MaxAnswerTokens = None
    precision: PrecisionOption = Precision.AUTO
    device: DeviceOption = Device.AUTO

    def get_thresholds(self, model_names: Iterable[str]) -> dict[str, ThresholdValue]:
        """Return the `--threshold` of each of `model_names` that has one."""
        thresholds = parse_thresholds(self.threshold or ())
        values = {name: thresholds.get(name, thresholds.get(None)) for name in model_names}
        return {name: value for name, value in values.items() if value is not None}

    def check_threshold_names(self, model_names: list[str]) -> None:
        from analysis.results.schema import check_model_names

        check_model_names((name for name in parse_thresholds(self.threshold or ()) if name is not None), model_names)

    def build_settings(self) -> Settings:
        return replace(
            super().build_settings(),
            max_answer_tokens=self.max_answer_tokens,
            precision=self.precision.value,
            device=self.device.value,
        )


@dataclass(frozen=True)
class DataOptions(ModelOptions):
    data: Data = None
    column: Columns = None
    sample: Sample = None
    one_per_passage: OnePerPassage = False
    sample_seed: SampleSeed = 0
    yes: Yes = False

    @property
    def data_specs(self) -> list[str]:
        return list(dict.fromkeys(self.data or ["dev"]))

    @property
    def columns(self) -> dict[str, str]:
        return parse_columns(self.column)

    def build_settings(self) -> Settings:
        return replace(super().build_settings(), columns=self.columns)


@dataclass(frozen=True)
class ScoringOptions(DataOptions):
    where: Where = None
    scorer: Scorer = None
    missing: MissingOption = Missing.SHARED
    judge: Judge = None

    def build_settings(self) -> Settings:
        return replace(super().build_settings(), judge=self.judge)


def parse_columns(assignments: Sequence[str] | None, *, data_only: bool = False) -> dict[str, str]:
    """Map each role in the `--column` values to its column. `data_only` excludes the roles of prediction files."""
    columns: dict[str, str] = {}
    for assignment in assignments or ():
        role, _, name = map(str.strip, assignment.partition("="))
        role = role.lower().replace("-", "_")
        if not name:
            raise InputError(f"--column takes ROLE=NAME, such as answer=ground_truth, not '{assignment}'.")
        check_roles([role])
        if data_only and role not in DATA_ROLES:
            raise InputError(f"--column {role} applies to a predictions file. Use one of: {', '.join(DATA_ROLES)}.")
        if columns.setdefault(role, name) != name:
            raise InputError(f"--column gives the role {role} both '{columns[role]}' and '{name}'. Give one column.")
    return columns


def load_data(spec: str, columns: Mapping[str, str] | None = None, scorer: str | None = None) -> Dataset:
    with open_progress_bar(DOWNLOAD_PROGRESS_LABEL) as bar:
        return qa_data.load(spec, bar, columns=columns, scorer=scorer)


def prepare_output_file(path: Path, suffixes: Sequence[str], overwrite: bool) -> Callable[[bytes], None]:
    """Validate `path` before any slow work, and return a function that writes it atomically."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"--out must end in {' or '.join(suffixes)}, but is '{path}'.")
    if path.is_dir():
        raise InputError(f"{path} exists and is a directory. Choose another name.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or add --overwrite.")

    def write_output(content: bytes) -> None:
        write_atomically(path, content)
        print_notices([f"Wrote {path}."])

    return write_output
