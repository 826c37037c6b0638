"""The project's files. Paths start from the project folder. `open` and `pathlib` work too."""

import os

from componentize_py_types import Err
from wit_world.imports import project

from plan._runtime import checked_name


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """A file's content. Raises `OSError` with the reason if the deploy cannot have it."""
    try:
        return project.read(checked_name(os.fspath(path), "a path"))
    except Err as error:
        raise OSError(error.value) from None


def read_text(path: str | os.PathLike[str]) -> str:
    """A file's content as UTF-8, with its line endings as they are."""
    return read_bytes(path).decode()


def entries(path: str | os.PathLike[str] = ".") -> list[str]:
    """The names in a folder, sorted."""
    try:
        return project.entries(checked_name(os.fspath(path), "a path"))
    except Err as error:
        raise OSError(error.value) from None
