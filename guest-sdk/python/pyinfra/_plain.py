"""Any object as the plain data that templates and inventories hold."""

import os
from collections.abc import Iterable, Mapping, Set
from enum import Enum
from types import ModuleType

from plan._tagged import Tagged
from pyinfra.api.host import Host, HostData

_DEEPEST = 60


def is_secret(value: object) -> bool:
    """A secret, or a t-string that may hold one. Only `plan` can make text of it."""
    return isinstance(value, Tagged) or hasattr(value, "interpolations")


def plain(value: object, name: str, depth: int = 0) -> object:
    """What has no such form becomes an error for where it is used."""
    if depth > _DEEPEST:
        raise ValueError(f"`{name}` holds itself, or is nested more than {_DEEPEST} deep")
    if value is None or isinstance(value, (str, int, float, bytes, Enum, os.PathLike)):
        return value
    if is_secret(value):
        return value
    if isinstance(value, Host):
        value = {"name": value.name, "groups": value.groups, "data": value.data}
    elif isinstance(value, HostData):
        value = value.dict()
    if isinstance(value, Mapping):
        return {_key(key): plain(item, name, depth + 1) for key, item in value.items()}
    if callable(value) or isinstance(value, ModuleType):
        return Tagged("unavailable", f"`{name}` holds Python code, and plan passes on only data")
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return plain(value._asdict(), name, depth + 1)
    # Such as an address, a network or a date.
    if type(value).__str__ is not object.__str__:
        return str(value)
    if isinstance(value, Iterable):
        items = sorted(value, key=str) if isinstance(value, Set) else value
        return [plain(item, name, depth + 1) for item in items]
    fields = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
    public = {key: getattr(value, key) for key in fields if not key.startswith("_")}
    return plain(public, name, depth + 1)


def _key(key: object) -> str:
    return str(key.value if isinstance(key, Enum) else key)
