"""Models that generate their answer as text: local Hugging Face models, and OpenAI-compatible servers."""
