"""The deploy's log. `print` and the `logging` module reach it too."""

from wit_world.imports import runtime

from plan._runtime import call_path
from plan._values import printable


def debug(message: object) -> None:
    """Logs a line that only `--verbose` shows."""
    runtime.log(runtime.Level.DEBUG, printable(message), call_path())


def info(message: object) -> None:
    """Logs a line."""
    runtime.log(runtime.Level.INFO, printable(message), call_path())


def warning(message: object) -> None:
    """Logs a warning, with its file and line."""
    runtime.log(runtime.Level.WARNING, printable(message), call_path())
