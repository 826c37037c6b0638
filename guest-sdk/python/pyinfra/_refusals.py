"""What `plan` cannot do ends the deploy, with its line and the way round."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import NoReturn

from plan import fail


def refuse(what: str, way_round: str) -> NoReturn:
    """Not an exception, which a broad `except` in the deploy could hide."""
    fail(f"plan does not support {what}\nhint: {way_round}")


def refuse_given(operation: str, way_round: str, **arguments: object) -> None:
    """Refuses the first of `arguments` that is set."""
    for name, value in arguments.items():
        if value:
            refuse(f"`{name}` of {operation}", way_round)


def complete(package: str, missing: str, stand_in: Callable[[str], object]) -> None:
    """Lets a deploy import all that pyinfra has in `package`, so that only a use is refused.

    `missing` names the modules that have no file here.
    """
    parent = sys.modules[package]
    for name in missing.split():
        setattr(parent, name, ModuleType(f"{package}.{name}"))
    for name, module in list(vars(parent).items()):
        if isinstance(module, ModuleType) and module.__name__ == f"{package}.{name}":
            vars(module)["__getattr__"] = _lookup(name, stand_in)
            sys.modules[module.__name__] = module


def _lookup(family: str, stand_in: Callable[[str], object]) -> Callable[[str], object]:
    def lookup(name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return stand_in(f"{family}.{name}")

    return lookup
