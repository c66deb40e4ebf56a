"""Estimates the remaining time of a job."""

import time


class TimeLeftEstimator:
    """Extrapolates the rate since the first call, which is also correct for a resumed job."""

    def __init__(self) -> None:
        self._first_sample: tuple[float, float] | None = None

    def __call__(self, progress: float) -> str:
        """Return the remaining time as text. `progress` is the completed fraction, from 0 to 1."""
        now = time.monotonic()
        if self._first_sample is None:
            self._first_sample = (now, progress)
        start_time, start_progress = self._first_sample
        if progress <= start_progress:
            return "estimating the time left"
        return format_time_left((now - start_time) * (1 - progress) / (progress - start_progress))


def format_time_left(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s left"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min left" if hours else f"{minutes} min left"
