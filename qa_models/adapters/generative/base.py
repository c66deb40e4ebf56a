"""The conversion between examples and replies that both generative adapters use."""

from collections.abc import Sequence

from qa_models.interface import Prediction, Reply


def build_predictions(replies: Sequence[Reply | None]) -> list[Prediction | None]:
    """The text of each prediction is the raw reply. The step after every adapter extracts the answer."""
    return [None if reply is None else Prediction(reply.text, reply=reply) for reply in replies]


def replace_lone_surrogates(text: str) -> str:
    """Return `text`, of equal length, in a form that UTF-8 can encode."""
    return text.encode(errors="replace").decode()
