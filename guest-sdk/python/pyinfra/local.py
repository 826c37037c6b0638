"""The machine that runs `plan`, of which a deploy sees only its project."""

import os
import posixpath
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

from plan._sources import Loader
from pyinfra import _context
from pyinfra._refusals import refuse
from pyinfra.api.config import config


def include(filename: str, data: Mapping[str, Any] | None = None) -> None:
    """Runs another file of the project. `./NAME` is beside the file that is running."""
    outer, filename = _context.stack[-1], os.fspath(filename)
    folder = posixpath.dirname(outer.file or sys.argv[0]) if filename.startswith("./") else ""
    name = posixpath.normpath(posixpath.join(folder, filename)).lstrip("/")
    code = Loader(name, "/" + name).get_code(None)
    defaults = {**outer.data_defaults, **(data or {})}
    prefix = f"{outer.prefix}{name} | "
    with config.restored(), _context.entered(prefix=prefix, data_defaults=defaults, file=name):
        exec(code, {"__file__": "/" + name, "__name__": name})


def shell(*_: object, **__: object) -> NoReturn:
    refuse(
        "local.shell: a deploy runs nothing on your machine",
        "run the command first, and pass its result with `--data` or in a file of the project",
    )
