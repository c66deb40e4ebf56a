"""The entry points: the command line and the app."""

import gc


def raise_gc_threshold() -> None:
    """Collect garbage less often. Reading a data set creates many long-lived objects, and scanning them is slow."""
    gc.set_threshold(100_000)
