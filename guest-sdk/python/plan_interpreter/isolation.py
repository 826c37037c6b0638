"""Keeps the machine and the moment that built the interpreter out of every run."""

import logging
import os
import posix
import random
import sys
import time
from collections.abc import Mapping
from typing import Any, NoReturn

from plan import fail, log
from plan._runtime import is_users


class _Environment(dict[str, str]):
    """Warns when the user's own code looks for a variable, which would quietly get its default."""

    way_round = "pass the value with `--data`"

    def __init__(self) -> None:
        self.known: set[str] = set()
        self.withheld: set[str] = set()

    def _notice(self, name: Any) -> None:
        caller: Any = sys._getframe(2)
        if caller.f_code is os.getenv.__code__:
            caller = caller.f_back
        is_own = is_users(caller.f_code) and not caller.f_code.co_filename.startswith("vendor/")
        if is_own and name in self.withheld:
            # Its default would choose other hosts than the user has asked for.
            fail(f"`{name}` is set, but the sandbox does not see it\nhint: {self.way_round}")
        if is_own and name not in self.known and name not in self.keys():
            self.known.add(name)
            log.warning(f"the sandbox has no environment, so `{name}` is unset: {self.way_round}")

    def get(self, name: str, default: Any = None, /) -> Any:
        self._notice(name)
        return super().get(name, default)

    def __contains__(self, name: object) -> bool:
        self._notice(name)
        return super().__contains__(name)

    def __missing__(self, name: str) -> NoReturn:
        error = KeyError(name)
        if name not in self.known:
            error.add_note(f"hint: the sandbox has no environment: {self.way_round}")
        raise error


_environment = _Environment()


def set_environment(
    variables: Mapping[str, str | None], present: list[str], way_round: str
) -> None:
    """None stands for a variable that is granted, but not set. `present` are all that are set."""
    _environment.withheld = set(present) - variables.keys()
    _environment.update({name: value for name, value in variables.items() if value is not None})
    _environment.known.update(variables)
    _environment.way_round = way_round


def _no_secure_source(*_: object) -> NoReturn:
    raise RuntimeError(
        "a deploy has no secure randomness: it gives the same plan on every run\n"
        "hint: make a secret with `plan secret generate`, or use `host.jitter` to spread hosts out"
    )


def prepare() -> None:
    if sys.flags.hash_randomization:
        raise RuntimeError("hash_seed.wat was not linked in, so sets would differ between machines")
    # `random` has its own name for it, which `secrets` uses.
    for module, name in ((os, "urandom"), (posix, "urandom"), (random, "_urandom")):
        setattr(module, name, _no_secure_source)
    # The C library counts processor time from when the snapshot was started.
    vars(time).update(process_time=time.monotonic, process_time_ns=time.monotonic_ns)


def start() -> None:
    os.environ.clear()
    vars(os)["environ"] = _environment
    random.seed(0)
    vars(logging)["_startTime"] = time.time_ns()
