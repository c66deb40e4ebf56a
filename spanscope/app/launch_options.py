"""The options of the `app` command that apply to every browser tab. `streamlit run app.py` uses the defaults."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from qa_data import Dataset
from qa_models import Settings

if TYPE_CHECKING:
    from analysis.results.coverage import MissingPolicy


@dataclass
class LaunchOptions:
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    scorer: str | None = None
    """The scorer of a URL that names none."""
    missing: MissingPolicy = "shared"
    """The missing-prediction policy of a URL that names none."""
    settings: Settings = field(default_factory=Settings)
    """The options of generative models, such as `concurrency`."""
    datasets: dict[str, Dataset] = field(default_factory=dict)
    """The data sets that `spanscope.notebook.open_app` passed in memory, by the spec of their source."""


LAUNCH_OPTIONS = LaunchOptions()
