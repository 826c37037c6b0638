"""Any object as the plain data that templates and inventories hold."""

import os
from collections.abc import Iterable, Mapping, Set
from enum import Enum
from types import ModuleType

from plan._tagged import Tagged
from pyinfra._uploads import is_secret
from pyinfra.api.host import Host, HostData

_DEEPEST = 60
# A property may make a new object each time, without end.
_DEEPEST_COMPUTED = 3


def plain(value: object, name: str, depth: int = 0, computed: int = 0) -> object:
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
        return {_key(key): plain(item, name, depth + 1, computed) for key, item in value.items()}
    if callable(value) or isinstance(value, ModuleType):
        return Tagged("unavailable", f"`{name}` holds Python code, and plan passes on only data")
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _attributes(value, value._asdict(), name, depth + 1, computed)
    # Such as an address, a network or a date.
    if type(value).__str__ is not object.__str__:
        return str(value)
    if isinstance(value, Iterable):
        items = sorted(value, key=str) if isinstance(value, Set) else value
        return [plain(item, name, depth + 1, computed) for item in items]
    fields = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
    return _attributes(
        value, [key for key in fields if hasattr(value, key)], name, depth + 1, computed
    )


def _attributes(
    value: object, fields: Iterable[str], name: str, depth: int, computed: int
) -> dict[str, object]:
    """Its public fields, then its properties and the attributes of its class."""
    public = [key for key in fields if not key.startswith("_")]
    found = {key: plain(getattr(value, key), name, depth + 1, computed) for key in public}
    for key in dir(value):
        if key.startswith("_") or key in found or callable(getattr(type(value), key, None)):
            continue
        if computed >= _DEEPEST_COMPUTED:
            why = f"`{key}` of `{name}` is more than {_DEEPEST_COMPUTED} properties deep"
            found[key] = Tagged("unavailable", why)
            continue
        try:
            found[key] = plain(getattr(value, key), name, depth + 1, computed + 1)
        except AttributeError:
            # Jinja2 takes it for undefined.
            continue
        except Exception as error:
            found[key] = Tagged("unavailable", f"`{key}` of `{name}` raised {type(error).__name__}")
    return found


def _key(key: object) -> str:
    return str(key.value if isinstance(key, Enum) else key)
