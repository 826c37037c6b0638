"""A host, its data and its facts."""

import builtins
import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from copy import copy
from typing import Any, NoReturn

import plan
from plan._inventory import MissingDataError
from pyinfra import _conditions, _context
from pyinfra._refusals import refuse
from pyinfra.api import arguments as global_arguments
from pyinfra.api import facts
from pyinfra.api.config import config

_logger = logging.getLogger("pyinfra")


class HostData:
    """What the deploy has assigned, then the inventory, then the defaults of `@deploy`."""

    __slots__ = ("__assigned", "__inventory", "__is_own")
    __assigned: builtins.dict[str, Any]
    __inventory: Mapping[str, Any]
    __is_own: bool

    def __init__(self, inventory: Mapping[str, Any], is_own: bool) -> None:
        assigned = global_arguments.assigned if is_own else {}
        for name, value in (("assigned", assigned), ("inventory", inventory), ("is_own", is_own)):
            object.__setattr__(self, f"_HostData__{name}", value)

    def __defaults(self) -> Mapping[str, Any]:
        return _context.stack[-1].data_defaults if self.__is_own else {}

    def __getattr__(self, key: str) -> Any:
        if key.startswith(("__", "_HostData")):
            raise AttributeError(key)
        if key in self.__assigned:
            return self.__assigned[key]
        try:
            return self.__inventory[key]
        except MissingDataError:
            if key not in self.__defaults():
                raise
        return copy(self.__defaults()[key])

    def __setattr__(self, key: str, value: object) -> None:
        self.__assigned[key] = value

    def get(self, key: str, default: Any = None) -> Any:
        try:
            return self.__getattr__(key)
        except MissingDataError:
            return default

    def dict(self) -> builtins.dict[str, Any]:
        return {**self.__defaults(), **dict(self.__inventory.items()), **self.__assigned}

    def _differs_from_inventory(self) -> bool:
        return bool(self.__assigned or self.__defaults())

    def __repr__(self) -> str:
        return repr(self.dict())


class Host:
    def __init__(self, inner: plan.Host) -> None:
        self._inner = inner
        self.data = HostData(inner.data, inner is plan.host)

    @property
    def name(self) -> str:
        return self._inner.name

    @property
    def groups(self) -> list[str]:
        return self._inner.groups

    def get_fact(self, name_or_cls: Any, *args: Any, **kwargs: Any) -> Any:
        if self is not host:
            refuse("reading another host's facts", "put the value in that host's data")
        return facts.get_fact(name_or_cls, args, kwargs)

    def secret(self, name: str) -> plan.Secret:
        """Not in pyinfra: a reference to a secret that `plan.toml` defines."""
        return plan.host.secret(name)

    def loop[T](self, iterable: Iterable[T]) -> Iterator[T]:
        """Any loop will do in `plan`, where a step's position is no part of its identity."""
        return iter(iterable)

    def noop(self, description: str) -> None:
        _logger.debug("noop: %s", description)

    def log(self, message: str, log_func: Callable[[str], object] = _logger.info) -> None:
        log_func(message)

    def when(self, condition: Callable[[], bool]) -> AbstractContextManager[None]:
        return self.deploy("", {"_if": condition}, None)

    def arguments(self, **arguments: Any) -> AbstractContextManager[None]:
        return self.deploy("", arguments, None)

    def deploy(
        self,
        name: str,
        kwargs: Mapping[str, Any] | None,
        data: Mapping[str, Any] | None,
        in_deploy: bool = True,
    ) -> AbstractContextManager[None]:
        outer, own = _context.stack[-1], dict(kwargs or {})
        conditions = outer.conditions + _conditions.from_if(own.pop("_if", None))
        return _context.entered(
            prefix=f"{outer.prefix}{name} | " if name else outer.prefix,
            arguments={**outer.arguments, **own},
            conditions=conditions,
            data_defaults={**outer.data_defaults, **(data or {})},
        )

    def get_temp_filename(
        self,
        hash_key: str | None = None,
        hash_filename: bool = True,
        *,
        temp_directory: str | None = None,
    ) -> str:
        """Equal inputs give equal plans, so without a key the name follows the run's time."""
        key = hash_key or f"{plan.now()} {next(_temporary_files)}"
        name = hashlib.sha1(key.encode()).hexdigest() if hash_filename else key
        return f"{temp_directory or config.TEMP_DIR or config.DEFAULT_TEMP_DIR}/pyinfra-{name}"

    def run_shell_command(self, *_: object, **__: object) -> NoReturn:
        refuse(
            "running a command while the deploy is read",
            "use server.shell to change something, or the fact server.Command to read something",
        )

    put_file = get_file = run_shell_command

    def __getattr__(self, name: str) -> NoReturn:
        if name in ("host_data", "group_data", "connector_data"):
            refuse(f"`host.{name}`", "use `host.data`, which merges the host's and its groups'")
        raise AttributeError(f"a host has no `{name}` in plan")

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Host({self.name})"


_temporary_files = iter(range(2**31 - 1))

host = Host(plan.host)
