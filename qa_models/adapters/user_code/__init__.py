"""The adapter for a user's Python object or function."""

from qa_models.adapters.user_code.importing import load_user_model, wrap_user_object

__all__ = ["load_user_model", "wrap_user_object"]
