"""The exception that the CLI and the app display without a traceback."""


class InputError(Exception):
    """Invalid user input. The message names the invalid value and the fix."""
