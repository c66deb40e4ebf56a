"""Data frames as CSV, Markdown and LaTeX files."""
