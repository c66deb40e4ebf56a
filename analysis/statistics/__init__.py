"""Scores, intervals, tests and the slice search."""
