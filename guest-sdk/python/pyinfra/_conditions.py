"""Turns what `_if` takes into conditions that are decided at apply.

A function such as `lambda: a.did_change() or b.did_change()` cannot run then. So it runs now, once
for each way in which the results that it asks for could fall.
"""

from collections.abc import Callable

from plan import Condition, all_of, any_of
from pyinfra._refusals import refuse

_MOST_RUNS = 2000
_WAY_ROUND = (
    "`_if` takes did_change, did_not_change, did_succeed and did_error, and functions that only"
    " combine those; for anything else use a plain `if`, or `unless=` of plan's server.shell"
)


class _UndecidedError(BaseException):
    """Not an `Exception`, so that it passes through the function's own handlers."""

    def __init__(self, question: Condition) -> None:
        self.question = question


# The answers that the current run of a function gets.
_assumed: list[dict[Condition, bool]] = []


def answer(question: Condition, asked_as: str) -> bool:
    if not _assumed:
        refuse(
            f"calling `{asked_as}()` outside `_if`, since nothing has run yet",
            f"pass `_if=op.{asked_as}`, or read `op.will_change` for the plan's guess",
        )
    if question not in _assumed[-1]:
        raise _UndecidedError(question)
    return _assumed[-1][question]


def refuse_inside(what: str) -> None:
    if _assumed:
        refuse(f"{what} inside `_if`", _WAY_ROUND)


def from_if(given: object) -> tuple[Condition, ...]:
    """All of them must hold."""
    if given is None:
        return ()
    return tuple(map(_from_one, given if isinstance(given, (list, tuple)) else [given]))


def _from_one(given: object) -> Condition:
    if isinstance(given, Condition):
        return given
    if not callable(given):
        refuse(f"a `{type(given).__name__}` as `_if`", _WAY_ROUND)
    explorer = _Explorer(given)
    found = explorer.explore({})
    if explorer.runs == 1:
        refuse("an `_if` function that asks for no operation's result", _WAY_ROUND)
    if isinstance(found, bool):
        return all_of() if found else any_of()
    return found


class _Explorer:
    def __init__(self, function: Callable[[], object]) -> None:
        self.function = function
        self.runs = 0

    def explore(self, answers: dict[Condition, bool]) -> Condition | bool:
        self.runs += 1
        if self.runs > _MOST_RUNS:
            refuse(f"an `_if` function with over {_MOST_RUNS} cases", "use `any_changed`")
        _assumed.append(answers)
        try:
            result = self.function()
        except _UndecidedError as undecided:
            question = undecided.question
        else:
            if callable(result):
                refuse("an `_if` function that returns a function", "call it: `op.did_change()`")
            return bool(result)
        finally:
            _assumed.pop()
        return _choose(question, *(self.explore({**answers, question: it}) for it in (True, False)))


def _choose(question: Condition, yes: Condition | bool, no: Condition | bool) -> Condition | bool:
    if yes == no:
        return yes
    if isinstance(yes, bool):
        if isinstance(no, bool):
            return question if yes else ~question
        return question | no if yes else ~question & no
    if isinstance(no, bool):
        return ~question | yes if no else question & yes
    return (question & yes) | (~question & no)
