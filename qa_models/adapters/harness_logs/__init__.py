"""The adapter for the logs of evaluation harnesses, which `qa_data.logs` parses."""

from qa_models.adapters.harness_logs.model import infer_log_columns, load_log_model

__all__ = ["infer_log_columns", "load_log_model"]
