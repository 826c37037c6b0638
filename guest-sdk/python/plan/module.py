"""Write a module in Python.

    from plan import files
    from plan.module import Module

    module = Module("motd", needs={"operations": ["files.put"], "write": ["/etc/motd"]})

    @module.operation
    def greet(text: str) -> None:
        files.put("/etc/motd", content=text)

A function's annotations give its arguments' types, and `Annotated[str, "…"]` an argument's doc.
"""

import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NewType

from wit_world.imports import invocation

from plan._values import decode, encode

HostPath = NewType("HostPath", str)
"""A path on the host."""

Mode = NewType("Mode", str)
"""Octal digits, such as "644"."""

Seconds = NewType("Seconds", float)

type Content = Any
"""Text or bytes, which may hold secrets. Pass it on to an operation."""

_SCALARS: dict[object, str] = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "text",
    HostPath: "path",
    Content: "content",
    Mode: "mode",
    Seconds: "seconds",
    Any: "any",
    object: "any",
}

type _Function = Callable[..., object]

_declared: list["Module"] = []


class Module:
    """What a module is, offers and asks for. `needs` has the keys of an `allow` table."""

    def __init__(
        self,
        name: str,
        *,
        version: str = "",
        doc: str = "",
        needs: Mapping[str, Sequence[str] | bool] | None = None,
    ) -> None:
        if _declared:
            raise ValueError("one program is one module, and this is its second `Module`")
        _declared.append(self)
        self._about = {"name": name, "version": version, "doc": doc, "needs": needs}
        self._functions: dict[str, dict[str, _Function]] = {"operation": {}, "fact": {}}

    def operation[F: _Function](self, function: F) -> F:
        """Offers a function that emits steps."""
        self._functions["operation"][function.__name__] = function
        return function

    def fact[F: _Function](self, function: F) -> F:
        """Offers a function that only reads."""
        self._functions["fact"][function.__name__] = function
        return function

    def _answer(self, request: Mapping[str, Any]) -> object:
        if request["kind"] != "describe":
            return self._functions[request["kind"]][request["name"]](**request["args"])
        offered = {
            f"{kind}s": [*map(_describe, it.values())] for kind, it in self._functions.items()
        }
        return {**self._about, **offered}


def _serve() -> None:
    """The interpreter calls this once the program has run to its end."""
    for module in _declared:
        request = invocation.request()
        if not request:
            raise RuntimeError(
                "this is a module, not a deploy\nhint: add it with `plan module add`, and call it"
            )
        invocation.respond(encode({"value": module._answer(decode(request))}, "the module"))


def _describe(function: _Function) -> dict[str, object]:
    import inspect

    hints = typing.get_type_hints(function, include_extras=True)
    args = []
    for name, parameter in inspect.signature(function).parameters.items():
        where = f"`{name}` of {function.__name__}"
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{where} must be one argument that can be given by keyword")
        if name not in hints:
            raise TypeError(f"{where} needs a type annotation")
        docs = [it for it in getattr(hints[name], "__metadata__", ()) if isinstance(it, str)]
        arg: dict[str, object] = {"name": name, "type": _type(hints[name], where)}
        if parameter.default is not parameter.empty:
            arg["default"] = parameter.default
        args.append({**arg, "doc": "\n".join(docs)})
    return {"name": function.__name__, "doc": inspect.getdoc(function), "args": args}


def _type(hint: object, where: str) -> str:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    others = [part for part in parts if part is not types.NoneType]
    if origin is Annotated:
        return _type(parts[0], where)
    if origin in (typing.Union, types.UnionType) and len(others) == 1:
        return _type(others[0], where)
    if origin is Literal and all(isinstance(part, str) and ", " not in part for part in parts):
        return "one of " + ", ".join(parts)
    if origin in (list, Sequence):
        return "list of " + _type(parts[0], where)
    if origin in (dict, Mapping) and parts[0] is str:
        return "map of " + _type(parts[1], where)
    if hint in _SCALARS:
        return _SCALARS[hint]
    raise TypeError(
        f"{where} has the type `{hint}`, which a call cannot carry\n"
        "hint: use bool, int, float, str, a Literal, a list, a dict, Any, or a type of plan.module"
    )
