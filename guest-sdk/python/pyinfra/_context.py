"""Where in the deploy a call stands: inside which `@deploy`, include or operation."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from plan import Condition


@dataclass(frozen=True, slots=True)
class Context:
    # Such as "Web | Packages | ", to stand before a step's name.
    prefix: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    conditions: tuple[Condition, ...] = ()
    data_defaults: Mapping[str, Any] = field(default_factory=dict)
    file: str | None = None
    in_operation: bool = False


stack = [Context()]


@contextmanager
def entered(**changes: Any) -> Iterator[None]:
    stack.append(replace(stack[-1], **changes))
    try:
        yield
    finally:
        stack.pop()
