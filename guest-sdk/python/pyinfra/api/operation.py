"""`@operation`: runs a generator while planning, and makes steps of what it yields."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from typing import Any, NoReturn

from wit_world.imports import operations as wit
from wit_world.imports.types import Frame

from plan import Condition, Step, all_of, any_of
from plan._runtime import call_path
from plan._scope import encode_options
from plan._values import encode
from pyinfra import _conditions, _context
from pyinfra._refusals import refuse
from pyinfra.api import arguments
from pyinfra.api.command import Call, StringCommand
from pyinfra.api.exceptions import OperationError, OperationTypeError

type Commands = Iterator[Call | str | StringCommand]


class OperationMeta:
    """What a call of an operation returns. It stands for all the steps that the call made."""

    __slots__ = ("_may_fail", "_steps")

    def __init__(self, steps: list[Step], may_fail: bool) -> None:
        self._steps = steps
        self._may_fail = may_fail

    @property
    def will_change(self) -> bool:
        """The plan's guess, at the cost of a round trip. True when unsure."""
        _conditions.refuse_inside("`changed` or `will_change`")
        return any(step.will_change for step in self._steps)

    changed = will_change

    def _changed(self) -> Condition:
        changed = _any([step.changed for step in self._steps])
        return changed & ~self._failed() if self._may_fail else changed

    def _failed(self) -> Condition:
        return _any([step.failed for step in self._steps])

    def did_change(self) -> bool:
        return _conditions.answer(self._changed(), "did_change")

    def did_not_change(self) -> bool:
        return not _conditions.answer(self._changed(), "did_not_change")

    def did_succeed(self) -> bool:
        return not _conditions.answer(self._failed(), "did_succeed")

    def did_error(self) -> bool:
        return _conditions.answer(self._failed(), "did_error")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(
            f"an operation's `{name}`, since nothing has run yet",
            "read output with the fact server.Command, and results with `_if=op.did_change`",
        )


def _any(conditions: list[Condition]) -> Condition:
    return conditions[0] if len(conditions) == 1 else any_of(conditions)


class _Emitter:
    """The steps of one call. Shell commands that follow each other share one."""

    __slots__ = ("arguments", "at", "commands", "conditions", "name", "steps")

    def __init__(self, given: dict[str, Any], context: _context.Context, at: list[Frame]) -> None:
        self.at = at
        name = given.pop("name", None)
        self.name = f"{context.prefix}{name}" if name else None
        self.conditions = context.conditions
        if "_if" in given:
            self.conditions += _conditions.from_if(given.pop("_if"))
        self.arguments = arguments.resolve({**context.arguments, **given})
        self.commands: list[object] = []
        self.steps: list[Step] = []

    def run(self, commands: Iterable[object] | None) -> OperationMeta:
        for command in commands or ():
            if type(command) is str and not self.arguments:
                self.commands.append(command.strip())
            elif isinstance(command, Call):
                self.flush()
                args = {key: value for key, value in command.args.items() if value is not None}
                self.emit(command.kind, args, self.arguments)
            elif isinstance(command, StringCommand) and command.connector_arguments:
                self.flush()
                own = arguments.resolve(self.arguments | command.connector_arguments)
                self.emit("server.shell", {"commands": [_shell_text(command, own)]}, own)
            else:
                self.commands.append(_shell_text(command, self.arguments))
                if self.arguments.get("_continue_on_error"):
                    self.flush()
        self.flush()
        return OperationMeta(self.steps, bool(self.arguments.get("_ignore_errors")))

    def flush(self) -> None:
        if self.commands:
            self.emit("server.shell", {"commands": self.commands}, self.arguments)
            self.commands = []

    def emit(self, kind: str, args: Mapping[str, object], given: Mapping[str, Any]) -> None:
        options, conditions = arguments.options(given) if given else {}, self.conditions
        if self.steps and given.get("_ignore_errors") and not given.get("_continue_on_error"):
            # The host goes on after a failure, but the operation does not.
            conditions += tuple(~step.failed for step in self.steps)
        if conditions:
            options["when"] = conditions[0] if len(conditions) == 1 else all_of(conditions)
        if self.name:
            options["name"] = self.name
        handle = wit.emit(kind, encode(args, kind), encode_options(options, kind), self.at)
        self.steps.append(Step(handle))


def _shell_text(command: object, given: Mapping[str, Any]) -> str:
    if not isinstance(command, (str, StringCommand)):
        raise OperationTypeError(f"a command must be text, not `{type(command).__name__}`")
    text = str(command).strip()
    return arguments.in_shell(text, given) if given else text


def _wrap(function: Callable[..., Any], *, reads_facts: bool) -> Callable[..., OperationMeta]:
    @wraps(function)
    def call(*values: Any, **keywords: Any) -> OperationMeta:
        context = _context.stack[-1]
        if context.in_operation:
            name = function.__name__
            raise OperationError(f"inside an operation, write `yield from {name}._inner(...)`")
        _conditions.refuse_inside("an operation")
        emitter = _Emitter(arguments.take(keywords), context, call_path(sys._getframe(1)))
        if not reads_facts:
            return emitter.run(function(*values, **keywords))
        with _context.entered(arguments=emitter.arguments, in_operation=True):
            return emitter.run(function(*values, **keywords))

    vars(call)["_inner"] = function
    return call


def mapped(function: Callable[..., Commands]) -> Any:
    """An operation of this package that reads nothing of the host, and so works offline."""
    return _wrap(function, reads_facts=False)


def operation(
    is_idempotent: bool = True,
    idempotent_notice: str | None = None,
    is_deprecated: bool = False,
    deprecated_for: str | None = None,
) -> Callable[[Callable[..., Any]], Any]:
    """Its arguments only describe the operation, for people."""
    if callable(is_idempotent):
        raise OperationTypeError("`operation` needs its brackets: write `@operation()`")
    return lambda function: _wrap(function, reads_facts=True)
