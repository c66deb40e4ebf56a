"""Hugging Face extractive question-answering models. Torch and transformers load with the first prediction."""

from qa_models.adapters.transformer.model import TransformerModel

__all__ = ["TransformerModel"]
