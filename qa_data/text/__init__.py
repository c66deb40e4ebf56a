"""Tokens, scripts, offsets and no-answer patterns."""
