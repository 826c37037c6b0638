"""Options for every step and fact of a stretch of the deploy."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Unpack

from plan._catalogue import catalogue
from plan._steps import all_of, checked

if TYPE_CHECKING:
    from plan._generated import ScopeOptions

_stack: list[dict[str, object]] = [{}]


@contextmanager
def scope(**options: "Unpack[ScopeOptions]") -> Iterator[None]:
    """`with scope(sudo=True):`, or as a decorator. A step's own options win.

    `env` and `when` add up.
    """
    known = [*catalogue()["options"], "when"]
    for name in options:
        if name not in known:
            raise TypeError(f"a scope has no option `{name}`\nhint: choose from {', '.join(known)}")
    _stack.append(surround(options))
    try:
        yield
    finally:
        _stack.pop()


def surround(own: Mapping[str, object]) -> dict[str, object]:
    """`own`, over the options of the scopes around it. None stands for leaving one out."""
    options = _stack[-1].copy()
    for name, value in own.items():
        if value is None:
            continue
        outer = options.get(name)
        if name == "when":
            options[name] = (
                checked(value) if outer is None else all_of(checked(outer), checked(value))
            )
        elif outer is not None and isinstance(outer, Mapping) and isinstance(value, Mapping):
            options[name] = {**outer, **value}
        else:
            options[name] = value
    return options
