"""Benchmarks. Where a baseline exists, it is measured in the same run."""
