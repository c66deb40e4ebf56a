"""Scores under changed inputs: the suite of rewrites, adversarial copies, and other data sets."""
