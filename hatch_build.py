"""Adds the shipped checkpoints and the app's entry script to a wheel. An editable install uses the checkout's."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class IncludeTopLevelFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            build_data["force_include"] |= {
                "checkpoints": "qa_models/checkpoints",
                "app.py": "spanscope/entry/app.py",
                ".streamlit/config.toml": "spanscope/entry/.streamlit/config.toml",
            }
