"""Conditions on several operations, for `_if`."""

from collections.abc import Callable

from plan import all_of, any_of
from pyinfra import _conditions
from pyinfra.api.operation import OperationMeta


def any_changed(*args: OperationMeta) -> Callable[[], bool]:
    return lambda: _conditions.answer(any_of(op._changed() for op in args), "did_change")


def all_changed(*args: OperationMeta) -> Callable[[], bool]:
    return lambda: _conditions.answer(all_of(op._changed() for op in args), "did_change")
