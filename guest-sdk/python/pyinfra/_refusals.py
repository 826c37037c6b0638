"""What `plan` cannot do ends the deploy, with its line and the way round."""

import sys
from collections.abc import Callable
from importlib import import_module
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

    Its `__all__` names the modules that have a file here, and `missing` the others.
    """
    parent = sys.modules[package]
    modules = {name: import_module(f"{package}.{name}") for name in parent.__all__}
    modules |= {name: ModuleType(f"{package}.{name}") for name in missing.split()}
    for name, module in modules.items():
        vars(module)["__getattr__"] = _lookup(name, stand_in)
        vars(parent)[name] = sys.modules[module.__name__] = module


def _lookup(family: str, stand_in: Callable[[str], object]) -> Callable[[str], object]:
    def lookup(name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return stand_in(f"{family}.{name}")

    return lookup
