"""Builds the results frame: a row per model and question."""
