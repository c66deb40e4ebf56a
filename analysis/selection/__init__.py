"""Filters, groups and samples of a results frame."""
