"""The little of a run that one host's deploy can see."""

from typing import NoReturn

from pyinfra._refusals import refuse
from pyinfra.api.config import config
from pyinfra.api.inventory import inventory


class State:
    cwd = "/"
    is_executing = False
    config = config
    inventory = inventory

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(f"`state.{name}`", "each host's deploy runs alone: use `host` and `inventory`")


state = State()
